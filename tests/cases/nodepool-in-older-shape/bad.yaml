apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: work}
spec:
  template:
    spec:
      nodeClassRef: {name: default}
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values: [m6i]
