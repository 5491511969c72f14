"""A program with two instances of every public component, which uses only the public API.

What a cluster has one of goes on two clusters. All else goes twice on the first.
"""

from pathlib import Path
from types import SimpleNamespace

import pulumi
import pulumi_kubernetes as k8s
import yaml

import rayfleet as r
from rayfleet import versions

NAMES = ("east", "west")
ROLE = "arn:aws:iam::111122223333:role/platform"
GPUS = {"instance_type": "p5.48xlarge", "efa": True, "max": 2}
QUEUES = {"queues": {"research": {}}}
RAY = {"version": "2.58.0", "queue": "research"}
SECRET = {"secret": "login", "key": "value"}


def components():
    public = {name: getattr(r, name) for name in r.__all__}
    return {
        name: value
        for name, value in public.items()
        if isinstance(value, type) and issubclass(value, pulumi.ComponentResource)
    }


def program():
    """Stand-ins for the charts are written to the current folder."""
    aws = pulumi.ProviderResource("aws", "mine", {"region": "us-east-1"})
    on_aws = pulumi.ResourceOptions(providers=[aws])
    sites = [_site(name, f"10.{index}.0.0/16", on_aws) for index, name in enumerate(NAMES)]
    for site, other in zip(sites, reversed(sites), strict=True):
        _operators(site)
        _control_plane(site)
        r.FleetPeering(site.name, host=site.side, member=other.side, opts=on_aws)
    for site in sites:
        _beside_each_other_on_aws(site.name, sites[0], on_aws)
        _beside_each_other(site.name, sites[0])
        _in_one_fleet(site, sites[0].karmada)


def _chart(pinned):
    folder = Path("charts", pinned.name).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    metadata = {"apiVersion": "v2", "name": pinned.name, "version": pinned.version}
    (folder / "Chart.yaml").write_text(yaml.safe_dump(metadata))
    return {"chart": {"path": str(folder)}}


def _on(provider):
    return pulumi.ResourceOptions(provider=provider)


def _site(name, cidr, opts):
    spec = r.EksSpec(region="us-east-1", version="1.35", admin_roles=[ROLE], network={"cidr": cidr})
    network = r.EksNetwork(name, spec, opts=opts).handle
    cluster = r.EksCluster(name, spec, network=network, opts=opts)
    r.EksAddons(name, spec, cluster=cluster.handle, opts=opts)
    team = r.TeamSpec(queues=["research"], members={"roles": [f"{ROLE}-team"]})
    r.TeamAccess(name, {"vision": team}, cluster=cluster.handle, opts=opts)
    pools = dict.fromkeys(NAMES, r.NodePoolSpec(**GPUS, karpenter={}))
    karpenter = r.EksKarpenter(name, pools, cluster=cluster.handle, network=network, opts=opts)
    return SimpleNamespace(
        karpenter=karpenter.handle,
        name=name,
        cluster=cluster.handle,
        network=network,
        side=r.PeerSide(cluster.handle, network),
        provider=k8s.Provider(name, kubeconfig=cluster.kubeconfig),
    )


def _operators(site):
    name, opts, pools = site.name, _on(site.provider), {"gpu": r.NodePoolSpec(**GPUS)}
    for component, pinned, arguments in (
        (r.NvidiaDevicePlugin, versions.NVIDIA_DEVICE_PLUGIN_CHART, {"pools": pools}),
        (r.EfaDevicePlugin, versions.EFA_DEVICE_PLUGIN_CHART, {"pools": pools}),
        (r.EnvoyGateway, versions.ENVOY_GATEWAY_CHART, {}),
        (r.ClusterAutoscaler, versions.AUTOSCALER_CHART, {"cluster": site.cluster}),
        (
            r.LoadBalancerController,
            versions.LOAD_BALANCER_CONTROLLER_CHART,
            {"cluster": site.cluster, "vpc_id": site.network.vpc_id},
        ),
    ):
        component(name, r.ChartSpec(**_chart(pinned)), opts=opts, **arguments)
    chart = r.ChartSpec(**_chart(versions.KARPENTER_CHART))
    r.Karpenter(name, chart, cluster=site.cluster, aws=site.karpenter, opts=opts)
    r.Volcano(name, r.VolcanoSpec(operator=_chart(versions.VOLCANO_CHART), **QUEUES), opts=opts)
    r.KubeRayOperator(name, r.KubeRayOperatorSpec(**_chart(versions.KUBERAY_CHART)), opts=opts)
    r.Kueue(name, r.KueueSpec(operator=_chart(versions.KUEUE_CHART), **QUEUES), opts=opts)
    r.NodeLoad(name, r.LoadAwareSpec(prometheus="http://prometheus.monitoring:9090"), opts=opts)
    monitoring = r.MonitoringSpec(operator=_chart(versions.PROMETHEUS_STACK_CHART))
    r.Monitoring(name, monitoring, watched=r.Watched(name), opts=opts)


def _control_plane(site):
    name, host = site.name, _on(site.provider)
    spec = r.ControlPlaneSpec(**_chart(versions.KARMADA_CHART))
    plane = r.KarmadaControlPlane(name, spec, on_aws=True, opts=host)
    store = r.StoreSpec(s3={"bucket": f"{name}-snapshots"})
    backup = r.BackupSpec(store="snapshots")
    r.KarmadaBackup(name, backup, store=store, plane=spec, region="us-east-1", opts=host)
    site.karmada = k8s.Provider(f"{name}-karmada", kubeconfig=plane.kubeconfig)
    opts = _on(site.karmada)
    r.KarmadaKinds(name, opts=opts)
    r.FleetQueues(name, r.VolcanoSpec(**QUEUES), members=NAMES, opts=opts)
    r.VolcanoGlobal(name, r.VolcanoGlobalSpec(), plane=plane, host=site.provider, opts=opts)


def _beside_each_other_on_aws(name, site, opts):
    at = {"cluster": site.cluster, "opts": opts}
    r.EksNodePool(name, r.NodePoolSpec(**GPUS), network=site.network, **at)
    store = r.StoreSpec(efs={})
    ids = r.AwsStore(name, store, network=site.network, **at).ids
    r.StoreVolumes(name, store, namespaces=["default"], ids=ids, opts=_on(site.provider))
    statement = {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": ["arn:aws:s3:::a"]}
    r.PodIdentity(name, r.Identity("default", name, [statement]), **at)
    bootstrap = r.BootstrapSpec(
        region="us-east-1",
        name=name,
        state_bucket=f"{name}-state",
        github={"repository": f"example/{name}"},
        environments={name: {}},
    )
    r.Bootstrap(name, bootstrap, opts=opts)


def _beside_each_other(name, site):
    opts = _on(site.provider)
    r.KarpenterPool(name, r.NodePoolSpec(**GPUS, karpenter={}), aws=site.karpenter, opts=opts)
    r.LocalQueues(name, ["research"], namespace=name, opts=opts)
    r.RayCluster(name, r.RayClusterSpec(**RAY), opts=opts)
    r.Manifests(name, r.ManifestsSpec(objects=[_pod(name)]), opts=opts)
    r.RayJob(f"{name}-job", r.RayJobSpec(entrypoint="true", **RAY), opts=opts)
    applications = {"app": {"importPath": "serve:app"}}
    r.RayService(f"{name}-app", r.RayServiceSpec(applications=applications, **RAY), opts=opts)
    r.VolcanoJob(name, r.VolcanoJobSpec(image="a:1", tasks={"main": {}}), opts=opts)
    r.HyperNodes(name, r.TopologySpec(hyper_nodes={name: {"nodes": [name]}}), opts=opts)
    r.Team(name, r.TeamSpec(queues=["research"]), opts=opts)
    ingress = r.IngressSpec(
        domain=f"{name}.example.com",
        namespace=f"{name}-ingress",
        class_name="nginx",
        tls_secret="tls",
        oidc={"issuer": "https://login.example.com", "clientId": name}
        | {"clientSecret": SECRET, "cookieSecret": SECRET | {"key": "cookie"}},
        allow={"groups": ["ml"]},
        dashboards={"ui": {"service": {"name": name, "namespace": "default", "port": 80}}},
    )
    r.DashboardIngress(name, ingress, opts=opts)


def _in_one_fleet(site, karmada):
    name, opts = site.name, _on(karmada)
    r.KarmadaMember(
        name, r.MemberSpec(address="https://a.example"), member=site.provider, opts=opts
    )
    r.FleetTeam(name, r.TeamSpec(queues=["research"]), opts=opts)
    placed = r.RayClusterSpec(placement={}, **RAY)
    members = {name: r.Destination(site.provider)}
    r.PlacedWorkload(f"{name}-placed", placed, members=members, opts=opts)
    objects = r.ManifestsSpec(objects=[_pod(f"{name}-placed")], placement={})
    r.PlacedManifests(f"{name}-objects", objects, members=members, opts=opts)


def _pod(name):
    spec = {"containers": [{"name": "main", "image": "a:1"}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
