"""Results: their data, the results file, and the reports that put them into words."""
