"""Runs the queue's jobs on arq: reviews, sweeps and approved writes."""
