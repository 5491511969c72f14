"""Karpenter's objects, as capacity and as settings."""
