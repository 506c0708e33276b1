"""Dates and times as people write them. Every word must be accounted for, and what has two readings is refused."""
