"""Reads a running cluster. Nothing here imports Pulumi, so commands can use it too."""
