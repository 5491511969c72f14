source: https://github.com/karmada-io/karmada/issues/7324
symptom: After a failover the Service is still on the old member.
cause: The Service has a binding of its own, which has no health and never moves.
mentions:
- stays behind
