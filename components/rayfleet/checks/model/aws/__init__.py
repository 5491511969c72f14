"""Readers of AWS resource inputs."""
