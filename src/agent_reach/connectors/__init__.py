"""Tools written in Python: the base class, the way out to the network, and the sandbox."""
