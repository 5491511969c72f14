"""No stack and no edit creates an object that is there already: current providers refuse that.

tests/e2e holds the same against real API servers and charts.
"""

from collections import Counter
from pathlib import Path

import pytest
import yaml

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.render.patch import merged
from rayfleet.report.diff.impact import Effect
from rayfleet.spec.teams.team import STORES_ACCOUNT
from tests.release.deploys import deploy_stack
from tests.support.edits import AWS_BASE, aws_edits, diff_of, ray_config, ray_edits
from tests.support.stacks import POOLS, ROOT, config_of, data, loaded, spec_errors, stack_text

STACKS = [
    path
    for folder in ("stacks", "tests/stacks", "examples/ray/*")
    for path in sorted(ROOT.glob(f"{folder}/Pulumi.*.yaml"))
]
EDITS = sorted(path.parent for path in (ROOT / "tests" / "edits").glob("*/old.yaml"))


@pytest.mark.parametrize("path", STACKS, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_stack_creates_nothing_twice_and_nothing_that_karmada_sends(path):
    for server in render_loaded(load_stack(path)).api_servers():
        created = [manifest for manifest in server.manifests if not manifest.patch_only]
        others = (*server.propagated, *server.implied, *server.external)
        counts = Counter(manifest.identity for manifest in created)
        counts.update({manifest.identity for manifest in others})

        assert [name for name, count in counts.items() if count > 1] == []


def urns(config):
    """Of each object that the deploy creates. Pulumi's mocks stand in for the engine."""
    found = {}
    for urn, one in deploy_stack(yaml.safe_dump({"config": config})).resources.items():
        if one.is_object and not one.type.endswith("Patch"):
            metadata, cluster = one.inputs["metadata"], one.request.provider.split("::")[3]
            found[cluster, one.type, metadata.get("namespace"), metadata["name"]] = urn
    return found


def moved(old, new):
    before, after = urns(old), urns(new)
    return {key[-1] for key, urn in after.items() if before.get(key, urn) != urn}


def refusals(old, new):
    return [one.detail for one in diff_of(old, new).impacts if one.effect is Effect.REFUSED]


def test_no_tested_edit_of_a_workload_gives_an_object_another_urn():
    old, new = (ray_config(ray_edits(), version) for version in ("old", "new"))

    assert moved(old, new) == set()


@pytest.mark.parametrize("edit", aws_edits(), ids=lambda edit: edit.name)
def test_nor_does_one_on_aws(edit):
    assert [one for one in refusals(AWS_BASE, edit.config) if "would create" in one] == []


@pytest.mark.parametrize("folder", EDITS, ids=lambda folder: folder.name)
def test_nor_does_a_reported_one(folder):
    old, new = (Path(folder, f"{name}.yaml").read_text() for name in ("old", "new"))
    if spec_errors(new):
        return
    old, new = (yaml.safe_load(text)["config"] for text in (old, new))

    assert refusals(old, new) or moved(old, new) == set()


RAY = {"version": "2.58.0", "faultTolerance": {"server": {}}}
HERE = {"existing": {"context": "here"}, "nodePools": POOLS}
BASE = {
    "clusters": {"main": HERE},
    "ray": {"clusters": {"a": RAY}},
    "volcano": {"queues": {"q": {}}},
    "teams": {"t": {"queues": ["q"], "namespace": "ml"}},
}
LABELS = {"volcano.sh/colocation": "true", "volcano.sh/oversubscription": "true"}
COLOCATED = {"nodePools": {"system": {"labels": LABELS, "colocation": {"os": "amazon-linux-2023"}}}}


@pytest.mark.parametrize(
    ("edit", "objects"),
    [
        ({"ray": {"clusters": "$delete", "jobs": {"a": RAY | {"entrypoint": "x"}}}}, {"a-gcs"}),
        ({"ray": {"clusters": "$delete", "jobs": {"b": RAY | {"entrypoint": "x"}}}}, set()),
        (
            data("teams: {t: $delete, u: {queues: [q], namespace: ml}}"),
            {"rayfleet-team", STORES_ACCOUNT},
        ),
        (data("ray: {clusters: {a: {upgrade: sideBySide}}}"), set()),
        (data("teams: {t: {network: {policy: false}}}"), set()),
    ],
    ids=["workload's kind", "workload's kind and name", "team's name", "strategy", "policy"],
)
def test_an_edit_is_refused_just_where_an_object_gets_another_urn(edit, objects):
    old, new = config_of(**BASE), config_of(**merged(BASE, edit))
    found = [one for one in refusals(old, new) if "would create" in one]

    assert moved(old, new) == objects
    assert len(found) == bool(objects)


def test_a_namespace_that_was_someone_elses_is_not_created():
    theirs = merged(BASE, data("clusters: {main: {namespaces: {ml: {create: false}}}}"))

    (refusal,) = refusals(config_of(**theirs), config_of(**BASE))

    assert "Namespace/ml, which someone else has created" in refusal


def test_the_configuration_of_an_earlier_agent_is_patched():
    by_values = merged(
        BASE, data("volcano: {operator: {values: {custom: {colocation_enable: true}}}}")
    )
    by_pool = merged(BASE, {"clusters": {"main": COLOCATED}})
    adopting = merged(by_pool, data("volcano: {operator: {existingAgentConfig: true}}"))

    (refusal,) = refusals(config_of(**by_values), config_of(**by_pool))
    assert "volcano-agent-configuration" in refusal
    assert "existingAgentConfig" in refusal
    assert refusals(config_of(**by_values), config_of(**adopting)) == []
    assert "volcano-agent-configuration" not in {key[-1] for key in urns(config_of(**adopting))}


def fleet(namespaces, on_control_plane):
    karmada = data("""
        host: main
        members: {main: {}}
        volcanoGlobal: {}
        controlPlane:
          {replicas: 1, endpoint: {address: "https://karmada:5443"}, etcd: {storageClass: ssd}}
    """)
    return BASE | {
        "clusters": {"main": HERE | {"namespaces": namespaces}},
        "ray": {"clusters": {"a": RAY | {"namespace": "research", "placement": {}}}},
        "karmada": karmada | {"namespaces": on_control_plane},
    }


def test_every_namespace_of_a_fleet_can_be_someone_elses():
    def created(sections):
        return {(key[0], key[-1]) for key in urns(config_of(**sections)) if "Namespace" in key[1]}

    own = ("karmada-cluster", "karmada-system", "volcano-global", "research", "ml")
    theirs = {name: {"create": False} for name in own}
    sections = fleet(theirs, {name: theirs[name] for name in ("research", "ml")})

    assert created(fleet({}, {})) - created(sections) == {
        *(("main", name) for name in own),
        ("karmada", "research"),
        ("karmada", "ml"),
    }
    plane = render_loaded(loaded(**sections)).control_plane
    patches = [m.body["metadata"] for m in plane.manifests if m.kind == "Namespace"]
    skip = {"namespace.karmada.io/skip-auto-propagation": "true"}
    assert patches == [{"name": name, "labels": skip} for name in ("ml", "research")]
    assert refusals(config_of(**fleet({}, {})), config_of(**sections)) == []


def test_a_fleets_own_namespace_is_not_created_a_second_time():
    sections = fleet({"karmada-cluster": {"labels": {"a": "b"}}}, {})

    (finding,) = spec_errors(stack_text(**sections))

    assert "The fleet creates the namespace karmada-cluster" in finding.message
