"""What the audit trail must show, and the order of output, record and reply."""
