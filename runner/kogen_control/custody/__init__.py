"""Chapter 5: child processes, their environment, the sandbox, git and workspaces."""
