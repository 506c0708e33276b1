"""The tools that a gateway has: where they come from, how they are named, and how they are listed."""
