"""The checks behind `pullgate doctor`."""
