"""Rules on Volcano's objects, its scheduler configuration and its agent."""
