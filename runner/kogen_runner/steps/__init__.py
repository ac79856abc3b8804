"""What a case does. Each step is one struct with its `perform`, and one row in `table`."""
