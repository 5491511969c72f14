"""Pulumi components for AWS. Each registers what `render/aws` made, in one region."""
