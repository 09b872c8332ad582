"""Serves the pages that a browser sees."""
