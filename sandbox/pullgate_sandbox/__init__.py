"""A local GitHub for the demo, tests and benchmarks."""
