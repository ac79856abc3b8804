"""What a session remembers of its requests, and what can be derived from that. No I/O."""
