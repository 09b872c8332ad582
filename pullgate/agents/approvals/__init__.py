"""Previews agents' writes, holds them for a decision, and carries the approved ones out."""
