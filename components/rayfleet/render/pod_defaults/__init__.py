"""Defaults for workloads' pods that came after the first release, in numbered editions."""
