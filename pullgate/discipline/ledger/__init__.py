"""The feature ledger: an append-only log, the fold over it, and its projection."""
