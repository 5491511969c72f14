apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: example-node-role
  amiSelectorTerms:
  - alias: al2023@v20251103
  subnetSelectorTerms:
  - tags:
      karpenter.sh/discovery: example
  securityGroupSelectorTerms:
  - tags:
      karpenter.sh/discovery: example
  blockDeviceMappings:
  - deviceName: /dev/xvda
    ebs:
      volumeSize: 200Gi
      volumeType: gp3
      encrypted: true
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: gpu
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      expireAfter: Never
      taints:
      - key: nvidia.com/gpu
        value: 'true'
        effect: NoSchedule
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - g4dn.2xlarge
  limits:
    cpu: '32'
  disruption:
    consolidationPolicy: WhenEmpty
    consolidateAfter: 5m
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  namespace: ml
spec:
  replicas: 2
  selector:
    matchLabels:
      app: app
  template:
    metadata:
      labels:
        app: app
    spec:
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      containers:
      - name: app
        image: registry.example.com/ml/app:1.4.0
        resources:
          requests:
            cpu: '2'
            memory: 8Gi
            nvidia.com/gpu: '1'
          limits:
            cpu: '2'
            memory: 8Gi
            nvidia.com/gpu: '1'
