"""One module or package a channel. A channel sends one request once, and knows nothing of rights or retries."""
