"""Nodes in virtual machines, for Volcano's agent, which changes the settings of its kernel."""
