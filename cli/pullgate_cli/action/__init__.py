"""What `pullgate ci` is made of: one task, with a token and no store."""
