source: https://github.com/karmada-io/karmada/issues/7458
symptom: An unhealthy workload never fails over.
cause: Application failover is skipped unless propagateDeps is true.
mentions:
- propagateDeps
