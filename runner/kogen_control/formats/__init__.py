"""Chapter 2: the on-disk formats."""
