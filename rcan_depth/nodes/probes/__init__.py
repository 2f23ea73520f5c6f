"""Short-lived nodes by which the command line listens to a running robot."""
