"""The features around the call path. Each takes the `Runtime`."""
