"""What outlives a restart, and how the next run takes it back."""
