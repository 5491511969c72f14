apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  subnetSelectorTerms:
  - tags: {team: ml}
  securityGroupSelectorTerms:
  - tags: {team: ml}
  amiSelectorTerms:
  - {alias: al2023@latest}
  instanceProfile: nodes
