"""Credentials for other systems (fixed values, fetched tokens and signatures), and the storing and masking of secrets."""
