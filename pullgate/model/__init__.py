"""Asking a language model: what it may see, how it is asked, and what of its answer is believed."""
