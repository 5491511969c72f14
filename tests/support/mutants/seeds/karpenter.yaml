apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: gpu-x0000}
spec:
  role: nodes
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: lab}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: lab}}]
  blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeType: gp3, volumeSize: 200Gi, encrypted: true}}]
  kubelet: {maxPods: 50, systemReserved: {cpu: 500m}, evictionHard: {memory.available: 5%}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu-x0000}
spec:
  weight: 10
  limits: {cpu: "32", nvidia.com/gpu: "2"}
  disruption:
    consolidationPolicy: WhenEmpty
    consolidateAfter: 10m
    budgets: [{nodes: 10%}, {nodes: "0", schedule: 0 9 * * mon-fri, duration: 8h}]
  template:
    metadata: {labels: {bought-for: x0000}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: gpu-x0000}
      expireAfter: 720h
      taints: [{key: buyer, value: x0000, effect: NoSchedule}]
      requirements:
        - {key: node.kubernetes.io/instance-type, operator: In, values: [g6.2xlarge, g6.4xlarge]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embed}
spec:
  selector: {matchLabels: {app: embed}}
  template:
    metadata: {labels: {app: embed}}
    spec:
      nodeSelector: {bought-for: x0000}
      tolerations: [{key: buyer, value: x0000}]
      containers:
        - name: embed
          image: registry.example.com/embed:4
          resources: {requests: {cpu: "6", memory: 20Gi}, limits: {nvidia.com/gpu: 1}}
