"""The Pulumi resource that waits for a workload. The diagnosis itself is in `rayfleet.live`."""
