"""One short file a stage. `pipeline.plan` puts them in order for each tool."""
