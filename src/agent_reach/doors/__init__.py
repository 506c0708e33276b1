"""A door turns its protocol into a Call, and an Action back. It decides nothing."""
