"""The routes, by subject. `server.py` has their table."""
