"""The repository audit, init and the feature ledger."""
