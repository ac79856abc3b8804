"""All that is particular to Kogen: its formulas, paths, seams, steps and oracles. § numbers point into its spec."""
