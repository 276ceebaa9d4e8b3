"""One script for each entry of scenarios.nix. Its `run` raises if the product misbehaves."""
