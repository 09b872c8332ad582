"""Holds the sandbox's state. Its methods are both the Python API and the effects of requests."""
