"""Specs for the AWS parts of a stack file."""
