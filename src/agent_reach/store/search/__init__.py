"""Finds calls by the values in them, through an index that is built in the background."""
