"""The fields that cannot change, against the real charts and the real engine."""

from functools import reduce

import pytest
import yaml

from rayfleet.render.immutable import FIXED_VALUES, REPLACED, value_at
from rayfleet.render.patch import merged
from tests.support.charts import real_chart, real_chart_with_dependencies, templated
from tests.support.edits import edited, side
from tests.support.karmada_chart import packaged_chart
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import apply, get_json, kubectl
from tests.support.stacks import ROOT, data

# Two valid values for each fixed field, by its last key. None leaves it out.
VALUES = data("""
    nameOverride: [null, other]
    selectorLabelsOverride: [null, {app: other}]
    storageType: [pvc, hostPath]
    size: [20Gi, 40Gi]
    storageClass: [gp3, io2]
""")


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
