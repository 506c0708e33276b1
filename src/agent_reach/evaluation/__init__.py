"""Measures how well the right tools are found."""
