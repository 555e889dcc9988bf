"""All that concerns money. Every way of paying, and the dashboard, reads `ledger`."""
