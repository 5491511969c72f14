"""The project template that `rayfleet init` writes."""
