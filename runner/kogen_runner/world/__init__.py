"""The surroundings of an instance: folders, fixtures, git, environment and processes."""
