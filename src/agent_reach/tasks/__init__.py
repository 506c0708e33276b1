"""Tasks: workflows that finish or undo themselves, and the schedules and events that start them."""
