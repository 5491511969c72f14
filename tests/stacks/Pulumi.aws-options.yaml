# The AWS options that the shipped stacks leave out.
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:clusters:
    lab:
      eks:
        name: Research_Lab
        region: us-east-1
        version: "1.35"
        adminRoles:
          - arn:aws:iam::111122223333:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_0123
          - arn:aws:iam::111122223333:user/deployer
        zones: [use1-az2, use1-az1]
        network:
          cidr: 10.8.0.0/18
          keepClearOf: [10.1.0.0/16]
          peers:
            runners: {vpcId: vpc-0123456789abcdef0, cidr: 10.0.0.0/16, routeTableIds: [rtb-0123456789abcdef0]}
        serviceCidr: 192.168.0.0/20
        endpoint: {public: false, privateFrom: [10.0.0.0/16]}
        addons:
          coredns: {version: v1.13.2-eksbuild.1, configuration: {replicaCount: 3}}
          metrics-server: {install: false}
          snapshot-controller: {}
      imageMirror:
        registry: 111122223333.dkr.ecr.us-east-1.amazonaws.com
        direct: [nvcr.io, 602401143452.dkr.ecr.us-west-2.amazonaws.com]
      nodePools:
        system: {instanceType: m7g.2xlarge, min: 2, max: 2, version: "1.34"}
        reserved:
          instanceType: p4d.24xlarge
          reservation: cr-0123456789abcdef0
          zones: [use1-az1]
          mig: {profile: 1g.5gb}
          max: 2
        block:
          instanceType: p6-b300.48xlarge
          capacityBlock: cr-0123456789abcdef1
          zones: [use1-az2]
          efa: true
          max: 2
        described:
          instanceType: p9.48xlarge
          machine: {vcpus: 192, memory: 2Ti, interfaces: 4, addressesPerInterface: 50, gpus: 8, efaInterfaces: 2}
          efa: true
          placementGroup: ours
          labels: {team: vision}
          taints: [{key: team, value: vision, effect: NoExecute}]
          nodeConfig: {kubelet: {config: {cpuManagerPolicy: static}}}
          max: 2
  rayfleet:storage:
    results:
      s3:
        bucket: example-lab-results
        prefix: runs/
        create: true
        kmsKeyArn: arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab
      deleteData: true
    archive:
      nfs: {server: nfs.lab.example, path: /export}
      readOnly: true
    warehouse:
      hdfs: {uri: "hdfs://namenode:8020/data"}
  rayfleet:volcano:
    jobs:
      convert:
        namespace: lab
        image: example.com/convert:1
        stores: [results, archive, warehouse]
        tasks:
          worker: {pool: reserved, gpu: 1, command: [convert]}
