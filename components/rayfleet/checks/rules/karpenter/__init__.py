"""Rules on Karpenter's NodePools, and on the pods that run on them."""
