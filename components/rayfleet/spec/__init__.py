"""The schema of a stack file, as frozen pydantic models."""
