"""Rules on exposed endpoints, privileged pods and inline secrets."""
