"""A small real shop, and a story told through a gateway in front of it."""
