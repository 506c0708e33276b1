"""Runs a connector in confined worker processes. `child`, `landlock`, `seccomp` and `wire` run inside them."""
