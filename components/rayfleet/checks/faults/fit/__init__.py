"""Fit problems, worded as faults with their arithmetic."""
