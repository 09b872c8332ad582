"""How a request is served: credentials, limits, faults, routing and the log."""
