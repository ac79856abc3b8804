"""Chapter 4: the providers, their logins and the tools that a model may call."""
