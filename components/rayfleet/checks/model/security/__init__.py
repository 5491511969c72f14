"""Readers of credentials and network exposure."""
