"""From case files to instances: the schema, loading, rows, includes and overlays. Starts no process."""
