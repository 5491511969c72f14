"""Turns a stack's graph into Pulumi resources."""
