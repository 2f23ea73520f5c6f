"""The nodes, a folder each, and what they share. They receive, call and publish."""
