"""Reports on the audit logs of many robots."""
