apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  subnetSelectorTerms:
  - tags: {team: ml}
  securityGroupSelectorTerms:
  - tags: {team: ml}
  role: nodes
  amiSelectorTerms:
  - {id: ami-0123456789abcdef0}
