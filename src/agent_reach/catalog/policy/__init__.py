"""What gives many tools their keys at once: patterns, `defaults`, and the guess that an operation is dangerous."""
