"""Repairs arguments, then validates them. A repair loses no information, and an ambiguous value is refused."""
