"""Container images for the real nodes, built from packages because no registry is in reach."""
