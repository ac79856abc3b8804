"""The Responses API: reading a request and rendering a reply. No I/O."""
