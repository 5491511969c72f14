"""A stack as one list of components, which the checks render and the deploy registers."""
