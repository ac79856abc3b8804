"""Scripts: their schema, and which step answers a request."""
