"""Dates and times as people write them. Every word must be understood, and an ambiguous phrase is refused."""
