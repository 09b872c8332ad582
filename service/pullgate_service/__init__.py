"""The web service: webhook, API, MCP and console."""
