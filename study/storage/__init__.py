"""The database: connections, tables, and the queries that several packages share."""
