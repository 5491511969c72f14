"""Which charts a cluster gets, and which nodes they land on."""

from tests.support.aws.stacks import SYSTEM, aws_resources, eks_clusters
from tests.support.installed import platform_pods
from tests.support.stacks import POOLS, bundle_of, spec_errors, stack_text

GPU_POOLS = """
    whole: {instanceType: p5.48xlarge, efa: true, max: 1}
    sliced: {instanceType: g6.xlarge, timeSlicing: {replicas: 2}, taints: [{key: a}], max: 1}
"""


def charts(clusters):
    return {chart.name for chart in bundle_of(clusters=clusters).charts}


def lands(bundle, name):
    return platform_pods(bundle)[name].pools


def test_a_new_cluster_gets_only_what_its_pools_need():
    assert charts(eks_clusters({"system": SYSTEM | {"max": 2}})) == set()
    assert charts(eks_clusters()) == {"cluster-autoscaler"}
    off = eks_clusters(autoscaler={"install": False})
    assert charts(off) == set()
    assert not [name for name in aws_resources(clusters=off) if "autoscaler" in name]


def test_each_gpu_pool_gets_exactly_one_plugin():
    bundle = bundle_of(clusters=eks_clusters(GPU_POOLS))
    assert lands(bundle, "nvidia-device-plugin") == ["whole"]
    assert lands(bundle, "nvidia-device-plugin-sliced") == ["sliced"]
    assert lands(bundle, "aws-efa-k8s-device-plugin") == ["whole"]


def existing(pools=POOLS, **settings):
    eks = {"name": "theirs", "region": "eu-west-1", "version": "1.36"}
    return {"main": {"existing": {"context": "a", "eks": eks}, "nodePools": pools, **settings}}


def test_an_existing_cluster_gets_them_only_when_it_asks():
    assert charts(existing()) == set()
    clusters = existing(autoscaler={}, nvidiaDevicePlugin={})
    bundle = bundle_of(clusters=clusters)
    assert lands(bundle, "nvidia-device-plugin") == ["gpu"]
    (scaler,) = (chart for chart in bundle.charts if chart.name == "cluster-autoscaler")
    assert scaler.values["image"]["tag"].startswith("v1.36.")
    association = aws_resources(clusters=clusters)[
        "main.identity.kube-system.cluster-autoscaler.association"
    ]
    assert association.inputs["clusterName"] == "theirs"


def test_pools_that_would_run_two_plugins_are_refused():
    sliced = POOLS["gpu"] | {"timeSlicing": {"replicas": 2}, "labels": {"a": "b"}}
    (finding,) = spec_errors(
        stack_text(clusters=existing(POOLS | {"sliced": sliced}, nvidiaDevicePlugin={}))
    )
    assert (finding.path, "two device plugins" in finding.message) == (
        "main.nodePools.gpu.labels",
        True,
    )


def test_a_pod_asks_for_its_pools_slices_by_their_name():
    ray = "{clusters: {a: {version: 2.58.0, workers: {w: {pool: sliced, gpu: 1}}}}}"
    bundle = bundle_of(clusters=eks_clusters(GPU_POOLS), ray=ray)
    (body,) = (manifest.body for manifest in bundle.manifests if manifest.kind == "RayCluster")
    (group,) = body["spec"]["workerGroupSpecs"]
    assert (
        "nvidia.com/gpu.shared" in group["template"]["spec"]["containers"][0]["resources"]["limits"]
    )
    assert group["rayStartParams"]["num-gpus"] == "1"
