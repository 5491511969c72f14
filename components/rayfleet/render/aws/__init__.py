"""Renderers that turn specs into the inputs of pulumi-aws resources."""
