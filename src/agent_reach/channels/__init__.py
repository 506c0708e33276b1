"""One file a channel. A channel sends one request once, and knows nothing of rights, retries or the store."""
