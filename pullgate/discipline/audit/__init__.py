"""Scores how well a repository is set up for agents. It reads files, and runs nothing."""
