"""The agent loop: a model that works through the pipeline."""
