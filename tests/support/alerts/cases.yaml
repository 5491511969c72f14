# Made-up series, one sample a minute, in promtool's notation. Every series gets cluster="main"
# unless it names one. `fires` lists all firings at minute `at`: labels, and the description.
RayClusterNeverStarted:
  pods never ready:
    at: 21
    series:
      kuberay_cluster_condition_provisioned{namespace="ml",name="train",uid="1",condition="false"}: 1x30
    fires:
      - [{namespace: ml, name: train}, Ray cluster ml/train on main has not started.]
  starts after a quarter of an hour:
    at: 21
    series:
      kuberay_cluster_condition_provisioned{namespace="ml",name="train",uid="1",condition="false"}: 1x15 stale
      kuberay_cluster_condition_provisioned{namespace="ml",name="train",uid="1",condition="true"}: _x16 1x14
  suspended after it ran, and the operator restarted:
    at: 40
    series:
      kuberay_cluster_condition_provisioned{namespace="ml",name="train",uid="1",condition="false"}: _x5 1x40
      kuberay_cluster_provisioned_duration_seconds{namespace="ml",name="train",uid="1"}: 90x8 stale

RayHeadDown:
  stops answering:
    at: 10
    series:
      up{job="ray",namespace="ml",ray_io_cluster="train",ray_io_node_type="head"}: 1x3 0x10
      up{job="ray",namespace="ml",ray_io_cluster="train",ray_io_node_type="worker"}: 1x14
      kuberay_cluster_condition_provisioned{namespace="ml",name="train",condition="true"}: 1x14
    fires:
      - [{namespace: ml, ray_io_cluster: train}, The head of ml/train on main does not answer.]
  still pulls its image:
    at: 10
    series:
      up{job="ray",namespace="ml",ray_io_cluster="train",ray_io_node_type="head"}: "0x14"
      kuberay_cluster_condition_provisioned{namespace="ml",name="train",condition="false"}: 1x14
      kuberay_cluster_condition_provisioned{namespace="other",name="train",condition="true"}: 1x14

RayJobFailed:
  failed, and deleted a minute later:
    at: 30
    series:
      kuberay_job_deployment_status{namespace="ml",name="etl",uid="1",deployment_status="Failed"}: _x5 1 stale
    fires:
      - [{namespace: ml, name: etl, uid: "1", deployment_status: Failed}, RayJob ml/etl on main is Failed.]
  fails again under the same name:
    at: 100
    series:
      kuberay_job_deployment_status{namespace="ml",name="etl",uid="1",deployment_status="Failed"}: 1x80 stale
      kuberay_job_deployment_status{namespace="ml",name="etl",uid="2",deployment_status="Failed"}: _x90 1x10
    fires:
      - [{namespace: ml, name: etl, uid: "2", deployment_status: Failed}, RayJob ml/etl on main is Failed.]
  failed long ago, and the operator restarted:
    at: 100
    series:
      kuberay_job_deployment_status{pod="a",namespace="ml",name="etl",uid="1",deployment_status="Failed"}: 1x80 stale
      kuberay_job_deployment_status{pod="b",namespace="ml",name="etl",uid="1",deployment_status="Failed"}: _x90 1x10
  retried, then complete:
    at: 10
    series:
      kuberay_job_deployment_status{namespace="ml",name="etl",uid="1",deployment_status="Retrying"}: 1x3 stale
      kuberay_job_deployment_status{namespace="ml",name="etl",uid="1",deployment_status="Complete"}: _x4 1x10

RayWorkerKilledForMemory:
  the first kill, at which the series appears:
    at: 12
    series:
      ray_memory_manager_worker_eviction_total{namespace="ml",ray_io_cluster="train",pod="w",Name="fit",Type="MemoryManager.TaskEviction.Total"}: _x10 1x5
    fires: &killed
      - [{namespace: ml, ray_io_cluster: train, pod: w, Name: fit}, Ray killed fit in ml/w on main to free memory.]
  a later kill:
    at: 45
    series:
      ray_memory_manager_worker_eviction_total{namespace="ml",ray_io_cluster="train",pod="w",Name="fit",Type="MemoryManager.TaskEviction.Total"}: 1x40 2x5
    fires: *killed
  an old kill, and an idle worker's:
    at: 45
    series:
      ray_memory_manager_worker_eviction_total{namespace="ml",ray_io_cluster="train",pod="w",Name="fit",Type="MemoryManager.TaskEviction.Total"}: 1x45
      ray_memory_manager_worker_eviction_total{namespace="ml",ray_io_cluster="train",pod="w",Type="MemoryManager.IdleWorkerEviction.Total"}: 0+1x45

RayPodKilledForMemory:
  a head that restarts, and a worker that is deleted:
    at: 20
    series:
      kube_pod_container_status_last_terminated_reason{namespace="ml",pod="h",reason="OOMKilled"}: _x5 1x20
      kube_pod_container_status_terminated_reason{namespace="ml",pod="w",reason="OOMKilled"}: _x5 1 stale
      up{job="ray",namespace="ml",pod="h"}: 1x25
      up{job="ray",namespace="ml",pod="w"}: 1x4 stale
    fires:
      - [{namespace: ml, pod: h}, A container of ml/h on main was OOMKilled.]
      - [{namespace: ml, pod: w}, A container of ml/w on main was OOMKilled.]
  another reason, and a pod that is not Ray's:
    at: 20
    series:
      kube_pod_container_status_last_terminated_reason{namespace="ml",pod="h",reason="Error"}: 1x20
      kube_pod_container_status_last_terminated_reason{namespace="ml",pod="web",reason="OOMKilled"}: 1x20
      up{job="ray",namespace="ml",pod="h"}: 1x25

RayObjectsSpilling:
  two pods keep objects on disk:
    at: 16
    series:
      ray_object_store_memory{namespace="ml",ray_io_cluster="train",pod="a",Location="SPILLED"}: 1073741824x20
      ray_object_store_memory{namespace="ml",ray_io_cluster="train",pod="b",Location="SPILLED"}: 536870912x20
    fires:
      - [{namespace: ml, ray_io_cluster: train}, ml/train on main has spilled 1.5 GiB to disk.]
  a short spill:
    at: 16
    series:
      ray_object_store_memory{namespace="ml",ray_io_cluster="train",Location="SPILLED"}: 1073741824x5 0x15
      ray_object_store_memory{namespace="ml",ray_io_cluster="train",Location="MMAP_SHM"}: 1073741824x20

RayServiceNotReady:
  never ready:
    at: 21
    series:
      kuberay_service_condition_ready{namespace="ml",name="chat",condition="false"}: 1x25
    fires:
      - [{namespace: ml, name: chat}, RayService ml/chat on main takes no requests.]
  ready:
    at: 21
    series:
      kuberay_service_condition_ready{namespace="ml",name="chat",condition="true"}: 1x25

RayServeErrors:
  a tenth over HTTP and a fifth over gRPC:
    at: 15
    series:
      ray_serve_num_http_requests_total{namespace="ml",ray_io_cluster="chat",application="web",status_code="200"}: 0+90x15
      ray_serve_num_http_requests_total{namespace="ml",ray_io_cluster="chat",application="web",status_code="500"}: 0+10x15
      ray_serve_num_grpc_requests_total{namespace="ml",ray_io_cluster="chat",application="rpc"}: 0+100x15
      ray_serve_num_grpc_error_requests_total{namespace="ml",ray_io_cluster="chat",application="rpc"}: 0+20x15
    fires:
      - [{namespace: ml, ray_io_cluster: chat, application: web}, 10% of requests to web on ml/chat fail.]
      - [{namespace: ml, ray_io_cluster: chat, application: rpc}, 20% of requests to rpc on ml/chat fail.]
  few errors, clients' mistakes, health checks and no traffic:
    at: 15
    series:
      ray_serve_num_http_requests_total{namespace="ml",ray_io_cluster="chat",application="web",status_code="200"}: 0+50x15
      ray_serve_num_http_requests_total{namespace="ml",ray_io_cluster="chat",application="web",status_code="404"}: 0+49x15
      ray_serve_num_http_requests_total{namespace="ml",ray_io_cluster="chat",application="web",status_code="500"}: 0+1x15
      ray_serve_num_http_requests_total{namespace="ml",ray_io_cluster="chat",status_code="503"}: 0+10x15
      ray_serve_num_http_requests_total{namespace="ml",ray_io_cluster="chat",application="old",status_code="500"}: 7x15

VolcanoGangStuck:
  waits:
    at: 33
    series:
      volcano_unschedule_task_count{job_id="big"}: 4x35
      volcano_job_retry_counts{job_id="big"}: 0+60x35
      volcano_e2e_job_scheduling_start_time{job_name="big",job_namespace="ml",queue="research"}: "0x35"
      volcano_e2e_job_scheduling_start_time{job_name="small",job_namespace="ml",queue="research"}: "0x35"
    fires:
      - [{namespace: ml, gang: big, queue: research}, Gang ml/big in queue research on main cannot be placed.]
  placed in time:
    at: 33
    series:
      volcano_unschedule_task_count{job_id="big"}: 4x25 0x10
      volcano_job_retry_counts{job_id="big"}: 0+60x35
      volcano_e2e_job_scheduling_start_time{job_name="big",job_namespace="ml",queue="research"}: "0x35"
  suspended while it waited:
    at: 33
    series:
      volcano_unschedule_task_count{job_id="big"}: 4x35
      volcano_job_retry_counts{job_id="big"}: 0+60x5 300x30
      volcano_e2e_job_scheduling_start_time{job_name="big",job_namespace="ml",queue="research"}: "0x35"

VolcanoQueueStarved:
  has 2 of the 8 GPUs that it deserves, and all the CPU that it wants:
    at: 31
    series:
      volcano_queue_allocated_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 2000x35
      volcano_queue_deserved_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 8000x35
      volcano_queue_request_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 16000x35
      volcano_queue_allocated_milli_cpu{queue_name="research"}: 4000x35
      volcano_queue_deserved_milli_cpu{queue_name="research"}: 4000x35
      volcano_queue_request_milli_cpu{queue_name="research"}: 4000x35
    fires:
      - [{queue: research, resource: nvidia.com/gpu}, Queue research on main gets less than half of its share of nvidia.com/gpu.]
  asks for little:
    at: 31
    series:
      volcano_queue_allocated_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 2000x35
      volcano_queue_deserved_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 8000x35
      volcano_queue_request_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 2000x35
  asks for more than it deserves:
    at: 31
    series:
      volcano_queue_allocated_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 6000x35
      volcano_queue_deserved_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 8000x35
      volcano_queue_request_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 64000x35
  held back by its own share of CPU:
    at: 31
    series:
      volcano_queue_allocated_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 2000x35
      volcano_queue_deserved_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 8000x35
      volcano_queue_request_scalar_resources{queue_name="research",resource="nvidia.com/gpu"}: 16000x35
      volcano_queue_allocated_milli_cpu{queue_name="research"}: 4000x35
      volcano_queue_deserved_milli_cpu{queue_name="research"}: 4000x35
      volcano_queue_request_milli_cpu{queue_name="research"}: 32000x35

VolcanoJobFailed:
  just failed:
    at: 10
    series:
      volcano_job_failed_phase_count{job_name="ml/mpi",queue_name="research"}: _x5 1x10
    fires:
      - [{job_name: ml/mpi, queue_name: research}, Volcano Job ml/mpi in queue research on main failed.]
  failed long ago:
    at: 70
    series:
      volcano_job_failed_phase_count{job_name="ml/mpi",queue_name="research"}: 1x70

KueueDown:
  both replicas down:
    at: 6
    series:
      up{job="kueue",pod="a"}: "0x10"
      up{job="kueue",pod="b"}: "0x10"
    fires:
      - [{job: kueue}, Kueue on main is down or out of Prometheus's reach.]
  one replica is left:
    at: 6
    series:
      up{job="kueue",pod="a"}: "0x10"
      up{job="kueue",pod="b"}: 1x10

KueueQueueInactive:
  lost its flavor:
    at: 11
    series:
      kueue_cluster_queue_status{cluster_queue="research",status="pending"}: 1x15
      kueue_cluster_queue_status{cluster_queue="research",status="active"}: "0x15"
    fires:
      - [{cluster_queue: research}, ClusterQueue research on main is not active.]
  active after a minute:
    at: 11
    series:
      kueue_cluster_queue_status{cluster_queue="research",status="pending"}: 1 0x15
      kueue_cluster_queue_status{cluster_queue="research",status="active"}: 0 1x15

KueueQueueStarved:
  waits with nothing admitted:
    at: 31
    series:
      kueue_pending_workloads{cluster_queue="research",status="inadmissible"}: 2x40
      kueue_pending_workloads{cluster_queue="research",status="active"}: "0x40"
      kueue_admitted_active_workloads{cluster_queue="research"}: "0x40"
    fires:
      - [{cluster_queue: research}, ClusterQueue research on main admits none of its work.]
  waits behind its own work:
    at: 31
    series:
      kueue_pending_workloads{cluster_queue="research",status="inadmissible"}: 2x40
      kueue_admitted_active_workloads{cluster_queue="research"}: 1x40

GpuXidError:
  fell off the bus:
    at: 2
    series:
      DCGM_FI_DEV_XID_ERRORS{pool="gpu",node="a",gpu="0"}: 0 79x3
    fires:
      - [{pool: gpu, node: a, gpu: "0"}, GPU 0 of a on main reported Xid 79.]
  no error, and an application's page fault:
    at: 2
    series:
      DCGM_FI_DEV_XID_ERRORS{pool="gpu",node="a",gpu="0"}: "0x3"
      DCGM_FI_DEV_XID_ERRORS{pool="gpu",node="a",gpu="1"}: 31x3

GpuMemoryFault:
  a failed remap, and a new row that ended its pod:
    at: 10
    series:
      DCGM_FI_DEV_ROW_REMAP_FAILURE{pool="gpu",node="a",gpu="0"}: 1x10
      DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS{pool="gpu",node="a",gpu="1",pod="w"}: 2x5 stale
      DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS{pool="gpu",node="a",gpu="1"}: _x6 3x5
    fires:
      - [{pool: gpu, node: a, gpu: "0"}, The memory of GPU 0 of a on main is faulty.]
      - [{pool: gpu, node: a, gpu: "1"}, The memory of GPU 1 of a on main is faulty.]
  rows remapped before the node joined:
    at: 10
    series:
      DCGM_FI_DEV_ROW_REMAP_FAILURE{pool="gpu",node="a",gpu="0"}: "0x10"
      DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS{pool="gpu",node="a",gpu="0"}: _x5 2x5

GpuTooHot:
  stays hot:
    at: 11
    series:
      DCGM_FI_DEV_GPU_TEMP{pool="gpu",node="a",gpu="0"}: 91x12
    fires:
      - [{pool: gpu, node: a, gpu: "0"}, GPU 0 of a on main is at 91 °C.]
  cools down:
    at: 11
    series:
      DCGM_FI_DEV_GPU_TEMP{pool="gpu",node="a",gpu="0"}: 91x5 80x7

GpusHeldButIdle:
  two of a workload's three, and one of a pod with no known labels:
    at: 61
    series:
      DCGM_FI_DEV_GPU_UTIL{pool="gpu",node="a",gpu="0",namespace="ml",pod="w0"}: "0x62"
      DCGM_FI_DEV_GPU_UTIL{pool="gpu",node="a",gpu="1",namespace="ml",pod="w1"}: 2x62
      DCGM_FI_DEV_GPU_UTIL{pool="gpu",node="a",gpu="2",namespace="ml",pod="w1"}: 90x62
      DCGM_FI_DEV_GPU_UTIL{pool="gpu",node="a",gpu="3",namespace="lab",pod="notebook"}: "0x62"
      kube_pod_labels{namespace="ml",pod="w0",label_ray_io_cluster="train",label_volcano_sh_queue_name="research"}: 1x62
      kube_pod_labels{namespace="ml",pod="w1",label_ray_io_cluster="train",label_volcano_sh_queue_name="research"}: 1x62
    fires:
      - [{namespace: ml, queue: research, workload: train}, ml/train on main holds 2 idle GPUs.]
      - [{namespace: lab, workload: notebook}, lab/notebook on main holds 1 idle GPUs.]
  not held, held for a short time, and busy in bursts:
    at: 61
    series:
      DCGM_FI_DEV_GPU_UTIL{pool="gpu",node="a",gpu="0"}: "0x62"
      DCGM_FI_DEV_GPU_UTIL{pool="gpu",node="a",gpu="1",namespace="ml",pod="new"}: _x30 0x32
      DCGM_FI_DEV_GPU_UTIL{pool="gpu",node="a",gpu="2",namespace="ml",pod="w"}: 0x20 100x10 0x32

KarmadaMemberDown:
  one of two:
    at: 10
    series:
      cluster_ready_state{member_cluster="east"}: 1x2 0x10
      cluster_ready_state{member_cluster="west"}: 1x12
    fires:
      - [{member_cluster: east}, Member east is not ready.]
  back after three minutes:
    at: 10
    series:
      cluster_ready_state{member_cluster="east"}: 1x4 0x2 1x5

KarmadaPropagationFailing:
  refused at every retry:
    at: 40
    series:
      create_resource_to_cluster{member_cluster="east",kind="RayJob",result="error"}: 1x16 2x16 3x10
      create_resource_to_cluster{member_cluster="east",kind="Secret",result="success"}: 0+1x45
    fires:
      - [{member_cluster: east, kind: RayJob}, Karmada cannot create a RayJob on member east.]
  refused until the retry:
    at: 27
    series:
      create_resource_to_cluster{member_cluster="east",kind="RayJob",result="error"}: 1+1x9 10x30
      create_resource_to_cluster{member_cluster="east",kind="RayJob",result="success"}: _x10 1x30

OperatorNotScraped:
  one is down, and one is up only on another cluster:
    at: 11
    series:
      up{job="kuberay-operator"}: "0x12"
      up{job="volcano-scheduler",cluster="west"}: 1x12
      up{job="volcano-controller"}: 1x12
      up{job="karmada-controller-manager"}: 1x12
    fires:
      - [{job: kuberay-operator}, kuberay-operator on main is down or out of Prometheus's reach.]
      - [{job: volcano-scheduler}, volcano-scheduler on main is down or out of Prometheus's reach.]
  one replica of two is down:
    at: 11
    series:
      up{job="kuberay-operator",pod="a"}: "0x12"
      up{job="kuberay-operator",pod="b"}: 1x12
      up{job="volcano-scheduler"}: 1x12
      up{job="volcano-controller"}: 1x12
      up{job="karmada-controller-manager"}: 1x12

ClusterNotReporting:
  falls silent:
    at: 15
    series:
      up{job="ray",cluster="west"}: 1x3
      up{job="ray"}: 1x15
    fires:
      - [{cluster: west, scope: fleet}, Cluster west sends no series.]
  writes:
    at: 15
    series:
      up{job="ray",cluster="west"}: 1x15
