"""Karpenter: NodePools and EC2NodeClasses, the controller, and what they need in AWS."""
