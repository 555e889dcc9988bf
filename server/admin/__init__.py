"""The researcher's jobs: the launch check, payments, reconciliation and backups."""
