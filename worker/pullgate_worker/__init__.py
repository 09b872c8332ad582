"""The arq worker: review, write and sweep jobs."""
