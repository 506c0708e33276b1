"""The wire protocols in which the loop talks to a model."""
