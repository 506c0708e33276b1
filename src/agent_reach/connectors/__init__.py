"""Tools written in Python: the base class, their network access, and the sandbox."""
