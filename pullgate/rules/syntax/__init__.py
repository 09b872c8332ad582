"""Rules that read a file as its language does. Parsers run only in the child process."""
