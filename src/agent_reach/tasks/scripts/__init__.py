"""`reach_run`: a model's short Python script, run in a sandbox as a task."""
