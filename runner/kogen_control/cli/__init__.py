"""Chapter 1: the command line, project resolution and what the commands print."""
