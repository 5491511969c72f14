"""`rayfleet plan`: a stack's capacity, queue shares, quotas and cost."""
