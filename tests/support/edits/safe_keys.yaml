# For test_every_key.py: why a key may come out safe, or with no impact. It is model-labelled.
Only the checks, the reports or a stack output read it: >
  aws.Environment.runner aws.Environment.stacks aws.ExistingSubnet.cidr aws.Network.keepClearOf
  cluster.Cluster.prices prices.Prices.controlPlane prices.Prices.diskGib prices.Prices.diskIops
  prices.Prices.diskThroughput prices.Prices.lustreGib prices.Prices.natGateway prices.Prices.pools
  prices.Prices.publicAddress ray.Bundle.count ray.Demand.bundles ray.Demand.count ray.Demand.kind
  ray.RayRequest.acceleratorType ray.RayRequest.cpu ray.RayRequest.gpu ray.RayRequest.labelSelector
  ray.RayRequest.memory ray.RayRequest.resources ray.RayWorkload.demands stack.Stack.allowDeletion
  stack.Stack.waivers volcano.Volcano.existingPriorityClasses volcano.Volcano.existingQueues
  waiver.Waiver.object waiver.Waiver.path waiver.Waiver.reason waiver.Waiver.rule
Only `rayfleet submit` reads it, for jobs that do not run yet: >
  ray.Ray.submit ray.Submit.deadlineSeconds ray.Submit.env ray.Submit.gpuPool ray.Submit.image
  ray.Submit.imagePullSecret ray.Submit.python ray.Submit.version teams.Team.submit
  kueue.Kueue.existingPriorityClasses kueue.Kueue.existingQueues
It describes nodes, which on an existing cluster or by itself changes none: >
  aws.Machine.addressesPerInterface aws.Machine.gpus aws.Machine.interfaces aws.Machine.localNvmeGb
  aws.Machine.memory aws.Machine.vcpus cluster.Cluster.nodePools node_pool.NodePool.architecture
  node_pool.NodePool.colocation node_pool.NodePool.cpu node_pool.NodePool.diskSize
  node_pool.NodePool.gpu node_pool.NodePool.instanceType node_pool.NodePool.labels
  node_pool.NodePool.machine node_pool.NodePool.max node_pool.NodePool.memory node_pool.NodePool.min
  volcano.Colocation.cgroupVersion volcano.Colocation.kernel volcano.Colocation.os
One way, it only gives access, room or protection: >
  ray.Expose.from ray.Model.max ray.Model.min ray.Model.replicas
  aws.Eks.adminRoles aws.Eks.logRetentionDays aws.Eks.logs aws.Eks.protect
  aws.Eks.pullThroughRepositories aws.Eks.viewerRoles aws.Endpoint.publicFrom
  aws.Environment.karpenter cluster.Cluster.karpenter karpenter.KarpenterPool.limits
  aws.Environment.buckets cluster.ExistingCluster.serviceCidr ingress.Ingress.reachableFrom
  ingress.LoginProxy.replicas karmada.ApiEndpoint.privateFrom karmada.ApiEndpoint.publicFrom
  monitoring.Alerts.disabled monitoring.ClusterMonitoring.alerts operator.Operator.deleteCrds
  ray.Client.ports ray.Destination.ports ray.Egress.allow ray.KubeRayOperator.podLabels
  ray.NetworkPolicy.clients ray.Peer.cidr ray.Peer.podLabels ray.ServeDeployment.max
  ray.ServeDeployment.min ray.ServeDeployment.options ray.ServeDeployment.replicas
  ray.WorkerGroup.max ray.WorkerGroup.min stack.Stack.volcano storage.Store.deleteData
  teams.Boundary.clients teams.Members.groups teams.Members.roles teams.Members.users
  teams.Team.members teams.Team.network teams.Team.readOnlyStores teams.Team.stores
  volcano.Queue.capability volcano.Queue.deserved volcano.Volcano.queues
It is a tag, a label, a note or a wait that nothing running reads: >
  manifests.Manifests.after manifests.Manifests.timeoutSeconds ray.Expose.annotations
  aws.Bootstrap.tags aws.ExistingEks.tags cluster.Namespace.labels ingress.Ingress.annotations
  karmada.ApiEndpoint.annotations karmada.Member.labels monitoring.Central.annotations
  monitoring.Prometheus.selects workload.Workload.timeoutSeconds volcano.NodeExporter.monitorLabels
  volcano.PriorityClass.description
Serve applies it to its autoscaler, and restarts nothing: >
  ray.Model.targetRequests
KubeRay applies it live, and no worker ends: >
  ray.Bounds.max ray.Bounds.min ray.WorkerGroup.bounds ray.WorkerGroup.initialReplicas
The loader turns it into other keys, whose edits count: >
  manifests.Manifests.files mounts.Mount.file ray.Ray.defaults stack.Stack.defaults
  stack.Stack.extends volcano.Volcano.defaults
It applies from the next run: >
  ray.RayJob.schedule ray.RayJob.timeZone
It had no effect where it was edited, as the object that it goes into was absent or the same: >
  aws.ExistingEks.version aws.ExistingEks.vpcId cluster.Cluster.autoscaler
  cluster.Cluster.efaDevicePlugin cluster.ExistingCluster.eks karmada.Placement.labels
  karmada.Placement.regions monitoring.DcgmExporter.podLabels stack.Stack.secrets
  ray.RayJob.submitFrom volcano.VolcanoOperator.controllerConfigMap
  kueue.Kueue.sharedFlavor
One way, it only adds a thing that acts on nothing that runs: >
  manifests.Manifests.objects manifests.Manifests.patches
  cluster.Cluster.ingress cluster.Cluster.loadBalancerController cluster.Cluster.namespaces
  cluster.Cluster.nvidiaDevicePlugin ingress.Ingress.dashboards karmada.ControlPlane.endpoint
  karmada.Karmada.backup karmada.Karmada.controlPlane karmada.Karmada.namespaces
  monitoring.Grafana.rayVersions ray.Ray.clusters ray.Ray.jobs ray.Ray.services stack.Stack.ray
  stack.Stack.storage volcano.NodeExporter.scrape volcano.Volcano.jobs
  kueue.Kueue.priorityClasses kueue.Kueue.queues kueue.Kueue.clusterQueues kueue.Kueue.flavors
  kueue_objects.ClusterQueue.flavors stack.Stack.kueue
Kueue applies it to what it admits later, and evicts nothing for it: >
  kueue_objects.ClusterQueue.resourceOrder kueue_objects.FlavorQuota.capability
  kueue_objects.FlavorQuota.guarantee
No valid edit of it is generated, so it rests on the default that nothing unknown is safe: >
  kueue_objects.FlavorQuota.deserved ray.RayService.llm
  aws.Bootstrap.github aws.Eks.kmsKeyArn aws.Eks.permissionsBoundary aws.Eks.previewRoles
  aws.Environment.boundaryStatements aws.Environment.deployStatements
  aws.ExistingEks.permissionsBoundary aws.ExistingEks.region aws.ExistingVpc.subnets
  aws.GitHub.providerArn cluster.ExistingCluster.output cluster.ExistingCluster.team
  cluster.ExistingCluster.version gpu.Mig.profile ingress.Dashboard.allow ingress.Dashboard.ray
  ingress.Ingress.allow ingress.Ingress.oidc ingress.Ingress.proxy ingress.Ingress.tlsSecret
  ingress.Oidc.scopes karmada.ApiEndpoint.address karmada.Backup.store karmada.ControlPlane.chart
  karmada.ControlPlane.etcd karmada.Karmada.host karmada.VolcanoGlobal.controllerImage
  karmada.VolcanoGlobal.webhookImage monitoring.Alerts.patch monitoring.Central.cluster
  monitoring.Central.privateFrom monitoring.ClusterMonitoring.dcgmExporter
  monitoring.ClusterMonitoring.grafana monitoring.ClusterMonitoring.monitorPatches
  monitoring.ClusterMonitoring.operator monitoring.ClusterMonitoring.pool monitoring.Grafana.address
  monitoring.Logs.store monitoring.Prometheus.address monitoring.Receiver.email
  monitoring.Receiver.slack node_pool.NodePool.localNvme node_pool.NodePool.resources
  operator.Chart.chart operator.ChartSource.sha256 ray.Demand.strategy
  ray.FaultTolerance.redisAddress ray.FaultTolerance.server ray.GcsServer.pool ray.Ray.prometheus
  ray.RayService.applications ray.RuntimeEnv.pyModules ray.ServeApplication.runtimeEnv
  scheduling.TopologyLimit.mode secret.SecretRef.fromConfig stack.Stack.bootstrap
  storage.Lustre.zone storage.Store.hdfs storage.Store.s3Compatible teams.Team.clusters
  volcano.Colocation.eviction volcano.Colocation.oversubscription volcano.Descheduler.idle
  volcano.Eviction.cpu volcano.Eviction.memory volcano.HyperNode.cluster volcano.HyperNode.pools
  volcano.LoadAware.busy volcano.LoadAware.nodeExporter volcano.NetworkQos.offline
  volcano.Policy.events volcano.Volcano.scheduler volcano.VolcanoJob.policies
  workload.Pod.extendedResources
