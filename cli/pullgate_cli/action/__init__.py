"""Runs `pullgate ci` and the Action: one task on one pull request, with a token and no store."""
