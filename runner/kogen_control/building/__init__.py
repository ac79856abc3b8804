"""Chapter 3 from §3.3 on: approval, the queue, the Build and recovery."""
