source: https://github.com/aws/karpenter-provider-aws/issues/8312
symptom: No node is launched.
cause: instanceProfile takes a name.
mentions:
- instanceProfile
