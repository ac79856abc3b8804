"""The remote CI service. `model`, `archive`, `client`, `jail` and `inside` work without the `service` extra."""
