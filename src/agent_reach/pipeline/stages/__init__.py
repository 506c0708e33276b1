"""One file a stage. `admit.py` lists those that check a call, and `guards.py` orders those that wrap its sending."""
