"""What every other part shares: tools, calls, actions, callers, templates and errors."""
