"""The conformance runner: case file, instance, world, steps, evidence, findings, result, report."""
