"""Fault builders that several rule modules share."""
