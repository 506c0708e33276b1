"""The one path that every call takes, from whichever door."""
