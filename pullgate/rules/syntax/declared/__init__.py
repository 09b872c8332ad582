"""The declarations of the syntax rules, one module per group."""
