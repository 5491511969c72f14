"""Karmada's feature gates and flags that placements need. The sandbox sets the same ones."""

GATES = ("Failover", "PropagateDeps")
EVICTION_FLAG = "enable-no-execute-taint-eviction"
TAINT_POLICY_FLAG = "allow-no-execute-taint-policy"
