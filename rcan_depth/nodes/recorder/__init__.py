"""`incident_recorder`."""
