"""§3.2: shaping a request into an Intent and its acceptance test."""
