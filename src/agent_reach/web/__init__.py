"""The HTTP client, and the reading of its replies. Credentials, channels and connectors all use it."""
