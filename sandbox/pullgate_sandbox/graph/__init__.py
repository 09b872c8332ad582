"""Serves the GraphQL API."""
