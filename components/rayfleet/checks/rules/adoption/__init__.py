"""Rules on objects that a stack has taken over as they ran."""
