"""Builds a gateway from its configuration, wires its parts, and reloads it after an edit."""
