"""Objects that ran before the stack did: rendered as written, and compared with the live ones."""
