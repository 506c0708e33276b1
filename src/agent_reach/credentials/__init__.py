"""What the gateway shows to other systems: fixed values, fetched tokens and signatures, and the keeping of secrets."""
