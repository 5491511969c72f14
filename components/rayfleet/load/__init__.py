"""Reads files and Pulumi config into data with source positions."""
