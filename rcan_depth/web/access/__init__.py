"""Authentication and limits, which apply before a request reaches a route."""
