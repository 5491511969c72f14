"""Rules on Kueue's queues, and on the workloads that go through them."""
