"""The objects of `rayfleet:manifests`."""
