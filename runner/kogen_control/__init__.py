"""A small Kogen written from the v1.3-draft spec: the implementation that the conformance cases must pass.

It is a test instrument, not a coding agent. Section numbers in this package point into the spec.
"""

SPEC_COMMIT = "2e6667ea"
SPEC_DATE = "2026-10-07"
VERSION = "1.3"
