"""Edits that would destroy what they did not ask to remove. The cases are model-labelled."""

import json
import re

import pytest

from rayfleet.deployed import DeployedProvider
from rayfleet.render.patch import merged
from rayfleet.report.diff.impact import Effect
from tests.release.deploys import deploy_stack
from tests.support.aws.stacks import EKS, SYSTEM
from tests.support.edits import diff_of
from tests.support.stacks import POOLS, config_of, data, stack_text

RAY = {"version": "2.58.0", "namespace": "ml"}
HERE = {"existing": {"context": "here"}, "nodePools": POOLS}
THERE = {"existing": {"context": "there"}, "nodePools": POOLS}
THIRD = {"existing": {"context": "third"}, "nodePools": POOLS}
KARMADA = {"existing": {"context": "karmada"}, "members": {"main": {}, "west": {}}}

PLAIN = {
    "clusters": {"main": HERE},
    "ray": {"clusters": {"a": RAY}},
    "volcano": {"queues": {"q": {}}},
}
TWO = merged(PLAIN, data("{clusters: {west: {}}, ray: {clusters: {a: {cluster: main}}}}"))
TWO["clusters"]["west"] = THERE
TOLERANT = merged(PLAIN, data("{ray: {clusters: {a: {faultTolerance: {server: {}}}}}}"))
TEAMS = TWO | {"teams": {"t": {"queues": ["q"], "clusters": ["main", "west"]}}}
CRDS = merged(PLAIN, data("{ray: {operator: {deleteCrds: true, namespace: kube-system}}}"))
FLEET = TWO | {"karmada": KARMADA, "ray": {"clusters": {"a": RAY | {"placement": {}}}}}
SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
PLACED = FLEET | {"manifests": {"m": {"namespace": "web", "placement": {}, "objects": [SETTINGS]}}}
AWS = {"clusters": {"main": {"eks": EKS, "nodePools": {"system": SYSTEM}}}}
STORES = AWS | {
    "storage": data("""
        b: {s3: {bucket: one-bucket, create: true}, deleteData: true}
        kept: {s3: {bucket: kept-bucket, create: true}}
        l: {lustre: {size: 2400Gi}, deleteData: true}
    """)
}

REFUSED = [
    (PLAIN, "ray: {clusters: {a: {namespace: other}}}", "main/Namespace/ml"),
    (PLAIN, "ray: {operator: {install: false}}", "main/Namespace/kuberay-system"),
    (PLAIN, "volcano: {operator: {namespace: v}}", "main/Namespace/volcano-system"),
    (TWO, "ray: {clusters: {a: {cluster: west}}}", "main/Namespace/ml"),
    (PLAIN, {"clusters": {"main": "$delete", "lab": THERE}}, "main/Cluster"),
    (TOLERANT, "ray: {clusters: {a: {faultTolerance: {server: {storageClass: x}}}}}", "/ml/a-gcs"),
    (TEAMS, "teams: {t: {namespace: other}}", "main/Namespace/t, west/Namespace/t"),
    (CRDS, "ray: {operator: {install: false}}", "main/Release/kuberay-operator"),
    (FLEET, "karmada: {existing: {hasCrds: true}}", "CustomResourceDefinition/rayclusters.ray.io"),
    (FLEET, "karmada: {members: {west: {mode: pull}}}", "karmada/Cluster/west@"),
    (FLEET, "ray: {clusters: {a: {namespace: other}}}", "karmada/Namespace/ml"),
    (PLACED, "manifests: {m: {namespace: other}}", "karmada/Namespace/web"),
    (AWS, "clusters: {main: {eks: {name: other}}}", "main/Cluster/us-east-1/main"),
    (AWS, "clusters: {main: {eks: $delete, existing: {context: c}}}", "main/Cluster/us-east-1"),
    (AWS, {"clusters": {"main": "$delete", "lab": AWS["clusters"]["main"]}}, "main/Cluster/us-"),
    (STORES, "storage: {b: {s3: {create: false}, deleteData: $delete}}", "aws/Bucket/main.store.b"),
    (STORES, "storage: {b: {s3: {bucket: another}}}", "aws/Bucket/main.store.b"),
    (STORES, "storage: {l: {lustre: {size: 1200Gi}}}", "aws/Lustre/main.store.l"),
]
ALLOWED = [
    (PLAIN, "ray: {clusters: {a: $delete}}"),
    (PLAIN, "ray: $delete"),
    (PLAIN, "volcano: $delete"),
    (PLAIN, {"ray": {"clusters": {"a": "$delete", "b": RAY | {"namespace": "other"}}}}),
    (PLAIN, "clusters: {main: {namespaces: {ml: {create: false}}}}"),
    (PLAIN, "{clusters: {main: {namespaces: {ml: {}}}}, ray: {clusters: {a: {namespace: o}}}}"),
    (PLAIN, "clusters: {main: {existing: {context: renamed}}}"),
    (TWO, "clusters: {west: $delete}"),
    (TWO, {"clusters": {"west": "$delete", "south": THIRD}}),
    (TOLERANT, "ray: {clusters: {a: {faultTolerance: $delete}}}"),
    (TOLERANT, "ray: {clusters: {a: {faultTolerance: {server: {size: 20Gi}}}}}"),
    (TEAMS, "teams: $delete"),
    (TEAMS, "teams: {t: {clusters: [main]}}"),
    (TEAMS, "clusters: {main: {namespaces: {t: {create: false}}}}"),
    (CRDS, "ray: {operator: {deleteCrds: false}}"),
    (FLEET, "karmada: {members: {west: $delete}}"),
    (FLEET, "ray: {clusters: {a: {placement: {members: [main]}}}}"),
    (FLEET, "ray: $delete"),
    (PLACED, "karmada: {members: {west: $delete}}"),
    (PLACED, "manifests: {m: {placement: {members: [main]}}}"),
    (FLEET, "{karmada: $delete, ray: $delete, volcano: $delete}"),
    (STORES, "storage: $delete"),
    (STORES, "storage: {b: {deleteData: false}, l: {lustre: {size: 4800Gi}}}"),
    (STORES, "storage: {kept: {s3: {create: false}}}"),
]


def edited(sections, edit):
    return merged(sections, data(edit) if isinstance(edit, str) else edit)


def refusals(old, new):
    impacts = diff_of(config_of(**old), config_of(**new)).impacts
    return [one.detail for one in impacts if one.effect is Effect.REFUSED]


@pytest.mark.parametrize(("old", "edit", "named"), REFUSED, ids=lambda one: str(one)[:60])
def test_an_unasked_deletion_is_refused_until_that_very_object_is_allowed(old, edit, named):
    new = edited(old, edit)
    (refusal,) = refusals(old, new)
    names = re.search(r"rayfleet:allowDeletion: \[(.*)\]", refusal)[1]
    assert named in names

    *others, last = names.split(", ")
    (still,) = refusals(old, new | {"allowDeletion": [*others, f"{last}x"]})
    assert f"[{last}]" in still
    assert refusals(old, new | {"allowDeletion": [*others, last]}) == []


@pytest.mark.parametrize(("old", "edit"), ALLOWED, ids=lambda one: str(one)[:60])
def test_a_removal_and_an_edit_that_keeps_the_data_need_no_consent(old, edit):
    assert refusals(old, edited(old, edit)) == []


def test_a_renamed_key_is_refused_whatever_is_allowed():
    renamed = PLAIN | {"clusters": {"lab": HERE}, "allowDeletion": ["main/Cluster"]}
    (refusal,) = refusals(PLAIN, renamed)
    assert "Cluster main is renamed to lab" in refusal


def guard_inputs(sections):
    resources = deploy_stack(stack_text(**sections)).resources.values()
    (guard,) = (one for one in resources if one.type.endswith(":Deployed"))
    return guard.inputs


def test_a_state_without_an_inventory_is_guarded_against_a_rename_and_then_gets_one():
    stored = {"facts": guard_inputs(PLAIN)["facts"]}
    renamed = guard_inputs(PLAIN | {"clusters": {"lab": HERE}})
    (failure,) = DeployedProvider().check(stored, renamed).failures
    assert "A key cannot be renamed" in failure.reason

    unchanged = DeployedProvider().check(stored, guard_inputs(PLAIN))
    assert not unchanged.failures
    kept = json.loads(unchanged.inputs["inventory"])
    assert kept.keys() == {"connections", "holders", "creators", "fixed", "buckets", "adopted"}
    assert kept["holders"]["main/Namespace/ml"]["owners"] == ["ray.clusters.a"]
