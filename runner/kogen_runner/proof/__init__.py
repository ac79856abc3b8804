"""Evidence that a suite is sound: lint, and mutants and variants of the control."""
