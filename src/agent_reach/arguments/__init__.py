"""Arguments are repaired, then validated. A repair loses nothing, and what has two readings is refused."""
