"""Readers of Karmada's policies, members and chart."""
