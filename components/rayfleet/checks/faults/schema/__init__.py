"""Faults found by comparing an object with its schema."""
