"""`safety_gate`."""
