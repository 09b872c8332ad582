"""Every decision that Pullgate makes, with no web server, worker or terminal."""
