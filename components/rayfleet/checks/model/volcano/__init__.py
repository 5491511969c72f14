"""Readers of Volcano's objects and its scheduler configuration."""
