"""The audit log on disk, and the state that is kept beside it."""
