"""What the channels that hand a message to a server have in common."""
