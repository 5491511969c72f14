source: https://github.com/aws/karpenter-provider-aws/issues/8068
symptom: One GPU node starts and the second pod stays Pending.
cause: The NodePool's limits leave no room for a second node.
mentions:
- limits
