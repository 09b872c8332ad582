"""What each language is checked for. Imported only by the child process."""
