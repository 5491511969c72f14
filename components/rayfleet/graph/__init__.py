"""A stack's spec as one graph of components, which the checks render and the deploy registers."""
