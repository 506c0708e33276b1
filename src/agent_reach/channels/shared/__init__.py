"""What several channels have in common: pools, the HTTP exchange, business codes and the document loader."""
