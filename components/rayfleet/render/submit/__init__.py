"""The objects of a job that `rayfleet submit` makes."""
