"""Tries what Pullgate assumes of GitHub beyond its documentation, one assumption at a time."""
