"""Everything that Pullgate keeps in Redis."""
