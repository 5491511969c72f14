"""Who may do what, read from each kind of object into one form that can be compared."""
