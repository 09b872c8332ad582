"""What the sandbox remembers. Its methods are both the Python API and the effects of requests."""
