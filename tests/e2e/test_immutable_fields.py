"""The tables of fields that cannot change, against the real API server, charts and engine.

Karmada's `schedulerName` is not among them: that is taken from its webhook's source.
"""

import copy
import json
from functools import reduce

import pytest
import yaml
from kubernetes.dynamic import DynamicClient
from kubernetes.dynamic.exceptions import DynamicApiError

from rayfleet.fieldpath import format_path
from rayfleet.live.kubeconfig import api_client
from rayfleet.render.immutable import FIXED, FIXED_VALUES, MAY_BE_UNSET, REPLACED, value_at
from rayfleet.render.patch import merged
from rayfleet.spec.freeform import leaves
from tests.support.charts import real_chart, real_chart_with_dependencies, templated
from tests.support.edits import edited, side
from tests.support.karmada_chart import packaged_chart
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import apply, get_json, kubectl
from tests.support.stacks import ROOT, data

NAMESPACE = "dry-runs"
SAMPLES = data("""
    - {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, loadBalancerClass: a.example/a, ports: [{port: 80}]}}
    - {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: a.example/a}}
    - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
    - apiVersion: batch/v1
      kind: Job
      spec:
        suspend: true
        completions: 2
        template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}
""")  # noqa: E501
# Two valid values for each fixed field, by its last key. None leaves it out.
VALUES = data("""
    volumeMode: [null, Block]
    dataSource: [null, {kind: PersistentVolumeClaim, name: other}]
    loadBalancerClass: [a.example/a, a.example/b]
    completionMode: [null, Indexed]
    podFailurePolicy: [null, {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}]
    reclaimPolicy: [null, Retain]
    volumeBindingMode: [null, WaitForFirstConsumer]
    value: [1, 2]
    preemptionPolicy: [null, Never]
    controller: [a.example/a, a.example/b]
    handler: [a, b]
    managedBy: [kueue.x-k8s.io/multikueue, ray.io/kuberay-operator]
    backend: [redis, rocksdb]
    nameOverride: [null, other]
    selectorLabelsOverride: [null, {app: other}]
    storageType: [pvc, hostPath]
    size: [20Gi, 40Gi]
    storageClass: [gp3, io2]
""")
REFUSALS = ("immutable", "may not be changed", "may not change", "updates to", "cannot change")


def config_in(path):
    return yaml.safe_load((ROOT / path).read_text())["config"]


def kind_of(body):
    return "/".join(filter(None, (body["apiVersion"].rpartition("/")[0], body["kind"])))


def with_value(body, path, value):
    keys = path.split(".")
    leaf = "$delete" if value is None else value
    return merged(body, reduce(lambda inner, key: {key: inner}, reversed(keys), leaf))


@pytest.fixture(scope="module")
def bundles():
    cron = {"version": "2.58.0", "entrypoint": "run", "schedule": "0 3 29 feb *"}
    eks = edited(config_in("tests/edits/diff-store-rename/old.yaml"), ray={"jobs": {"cron": cron}})
    others = ("tests/support/edits/Pulumi.platform.yaml", "tests/edits/diff-etcd-replicas/old.yaml")
    stacks = [side(config) for config in (eks, *map(config_in, others))]
    return [cluster for stack in stacks for cluster in stack.bundle.clusters.values()]


@pytest.fixture(scope="module")
def objects(bundles):
    """One of each kind, as rayfleet renders it where it does."""
    manifests = (manifest for bundle in bundles for manifest in bundle.manifests)
    bodies = [*(manifest.body for manifest in manifests if not manifest.patch_only), *SAMPLES]
    plain = json.loads(json.dumps(bodies, default=lambda late: "late"))
    return {kind_of(body): body for body in plain}


@pytest.fixture(scope="module")
def update(sandbox):
    """Creates an object, and gives the API server's answer to a dry run of each edit of it."""
    client = DynamicClient(api_client(sandbox.environment()["KUBECONFIG"], "rayfleet-sandbox"))
    kubectl(sandbox, "create", "namespace", NAMESPACE)
    names = (f"sample-{number}" for number in range(1000))

    def update(body, edits):
        api = client.resources.get(api_version=body["apiVersion"], kind=body["kind"])
        own = {"name": next(names), "namespace": NAMESPACE if api.namespaced else None}

        def send(one, **options):
            one = one | {"metadata": own}
            api.server_side_apply(one, field_manager="test", force_conflicts=True, **options)

        send(body)
        answers = []
        for one in edits:
            try:
                send(one, dry_run="All")
                answers.append("")
            except DynamicApiError as error:
                answers.append(json.loads(error.body)["message"])
        api.delete(**own)
        return answers

    yield update
    kubectl(sandbox, "delete", "namespace", NAMESPACE, "--wait=false")


def is_refusal(answer):
    return any(words in answer for words in REFUSALS)


@pytest.mark.parametrize(
    ("kind", "path"), [(k, path) for k in FIXED for path in FIXED[k] if "karmada" not in k]
)
@pytest.mark.long
def test_the_api_server_rejects_an_edit_of_each_fixed_field(objects, update, kind, path):
    first, second = VALUES[path.rpartition(".")[2]]
    body, default = with_value(objects[kind], path, first), FIXED[kind][path]
    # The control: a default is spelt out, or a field that may go does so.
    if default is MAY_BE_UNSET and kind != "Service":
        harmless = with_value(body, path.removesuffix(".backend"), None)
    else:
        harmless = with_value(body, path, default if first is None else first)

    changed, same = update(body, [with_value(body, path, second), harmless])

    assert is_refusal(changed), changed
    assert same == ""


@pytest.mark.long
def test_every_rendered_field_that_the_api_server_holds_fixed_is_in_a_table(objects, update):
    built_in = {k: body for k, body in objects.items() if k in REPLACED or "k8s.io" in k}
    built_in |= {k: objects[k] for k in ("batch/CronJob", "policy/PodDisruptionBudget")}
    refused = []
    for kind, body in built_in.items():
        if kind.startswith(("admissionregistration", "apiextensions")):  # The sandbox is shared.
            continue
        fields = [
            (path, value)
            for path, value in leaves(body)
            if path[0] not in ("apiVersion", "kind", "metadata") and isinstance(value, str | int)
        ]
        edits = [_with_leaf(body, path, _other(value)) for path, value in fields]
        answers = zip(fields, update(body, edits), strict=True)
        refused += [(kind, format_path(path)) for (path, _), one in answers if is_refusal(one)]

    assert len(refused) > 20
    # A claim's size may grow once it is bound, and `rayfleet.render.claims` reads it.
    known = {"PersistentVolumeClaim": ["spec.resources"]}
    for kind, path in refused:
        listed = (*FIXED.get(kind, ()), *REPLACED.get(kind, ()), *known.get(kind, ()))
        assert path.startswith(listed), (kind, path)


def _other(value):
    if isinstance(value, bool):
        return not value
    return (
        value + 1 if isinstance(value, int) else f"1{value}" if value[:1].isdigit() else f"{value}x"
    )


def _with_leaf(body, path, value):
    body = copy.deepcopy(body)
    reduce(lambda inner, key: inner[key], path[:-1], body)[path[-1]] = value
    return body


@pytest.mark.parametrize(
    ("chart", "path"),
    [
        (chart, path)
        for chart, paths in FIXED_VALUES.items()
        for path in paths
        # These two are etcd's own limits, and not the API server's.
        if not path.endswith(("replicaCount", "mode"))
    ],
)
def test_each_fixed_value_ends_up_in_a_fixed_field(bundles, tmp_path, chart, path):
    if chart == "karpenter":
        bundles = side(config_in("tests/stacks/Pulumi.karpenter.yaml")).bundle.clusters.values()
    release = next(one for bundle in bundles for one in bundle.charts if one.chart.name == chart)
    if chart == "karmada":
        folder = packaged_chart(tmp_path / chart)
    elif chart == "kube-prometheus-stack":
        folder = real_chart_with_dependencies(release.chart, tmp_path)
    else:
        folder = real_chart(release.chart)

    def fixed(value):
        values = with_value({"values": release.values}, path, value)["values"]
        return {
            (body["kind"], body["metadata"]["name"], field): value_at(body, field)
            for body in templated(release, folder, values)
            for field in REPLACED.get(kind_of(body), ())
            if body["apiVersion"] == "apps/v1"
        }

    old, new = map(fixed, VALUES[path.rpartition(".")[2]])

    assert [key for key in old.keys() & new.keys() if old[key] != new[key]]


def test_a_shrinking_volume_is_refused_at_preview(sandbox, tmp_path):
    old, new = (config_in(f"tests/edits/gcs-size-shrink/{name}.yaml") for name in ("old", "new"))
    volume = data("""
        {apiVersion: v1, kind: PersistentVolume, metadata: {name: shrinking},
         spec: {capacity: {storage: 8Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /none},
                claimRef: {namespace: ft, name: ft-gcs}}}
    """)
    apply(sandbox, volume)
    project = PulumiProject(tmp_path, sandbox.environment(), "shrink")
    project.set_config(old)
    project.up()

    project.set_config(new)
    refusal = project.run("preview", succeeds=False)
    assert "has 8Gi, and cannot shrink to 2Gi" in refusal
    assert "Traceback" not in refusal
    assert "cannot shrink" in project.up(succeeds=False)
    claim = get_json(sandbox, "pvc", "ft-gcs", "--namespace", "ft")
    assert claim["spec"]["resources"]["requests"]["storage"] == "8Gi"

    # With no record, as in a team's own stack, the provider's dry run stops the preview.
    unguarded = project.run("preview", "--replace", "**rayfleet:Deployed**", succeeds=False)
    assert "can not be less than" in unguarded

    project.set_config(old)
    project.run("preview", "--expect-no-changes")
    project.destroy()
    kubectl(sandbox, "delete", "pv", "shrinking")
