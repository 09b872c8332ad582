"""Serves a request, with its credentials, limits, faults, routing and log entry."""
