"""Mutants of sound manifests: what the real parts do with each, and what the rules say."""
