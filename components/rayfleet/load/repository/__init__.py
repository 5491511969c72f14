"""Reads a repository as it is: templates, kustomizations, charts, and files that cannot be read."""
