"""`rayfleet diff`: the impacts of an edit, from what the old and the new stack file render."""
