"""OAuth and OpenID Connect: keys, tokens and grants. No I/O."""
