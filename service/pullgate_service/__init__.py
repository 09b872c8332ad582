"""Serves the webhook, the API, MCP, the git remote and the console."""
