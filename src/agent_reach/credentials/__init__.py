"""Credentials for other systems (fixed values, fetched tokens, signatures), and stored and masked secrets."""
