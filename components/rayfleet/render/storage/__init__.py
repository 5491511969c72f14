"""The volumes, mounts, variables and AWS roles that give pods their stores."""
