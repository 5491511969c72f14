"""No edit deletes running work, or what others keep in a namespace, without being asked to."""

import pytest
import yaml

from rayfleet.render.publication import PUBLICATION
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import get_json, kubectl
from tests.support.stacks import ROOT

NAMESPACE = "deletions"


def edit(case, side):
    """In a namespace of its own, since the sandbox is shared."""
    text = (ROOT / "tests" / "edits" / case / f"{side}.yaml").read_text()
    text = text.replace("research2", "deletions").replace("research", NAMESPACE)
    config = yaml.safe_load(text)["config"]
    config["rayfleet:volcano"]["operator"] = {"install": False}
    config["rayfleet:volcano"]["jobs"]["vj"].pop("patch", None)
    return config


def uids(sandbox):
    kinds = "configmaps,rayclusters,jobs.batch.volcano.sh"
    found = get_json(sandbox, kinds, "--namespace", NAMESPACE)
    # The publication is only in a namespace that the stack owns.
    kept = (one["metadata"] for one in found if one["metadata"]["name"] != PUBLICATION)
    return {metadata["name"]: metadata["uid"] for metadata in kept}


@pytest.fixture
def project(sandbox, tmp_path):
    project = PulumiProject(tmp_path, sandbox.environment(), "deletions")
    project.set_config(edit("namespace-create-false", "old"))
    project.up()
    kubectl(sandbox, "create", "configmap", "foreign", "--namespace", NAMESPACE)
    yield project
    kubectl(sandbox, "delete", "namespace", NAMESPACE, "--ignore-not-found")


def test_a_rename_and_a_move_are_refused_and_a_handed_over_namespace_stays(sandbox, project):
    before = uids(sandbox)
    assert {"foreign", "train2", "vj"} <= before.keys()

    project.set_config(edit("cluster-key-rename", "new"))
    assert "Cluster local is renamed to lab" in project.up(succeeds=False)
    assert uids(sandbox) == before

    moved = edit("namespace-create-false", "old")
    moved["rayfleet:volcano"]["jobs"]["vj"]["namespace"] = "default"
    del moved["rayfleet:ray"]
    project.set_config(moved)
    refusal = project.up(succeeds=False)
    assert f"rayfleet:allowDeletion: [local/Namespace/{NAMESPACE}]" in refusal
    assert "Traceback" not in refusal
    assert uids(sandbox) == before

    project.set_config(edit("namespace-create-false", "new"))
    assert project.changes()[f"Namespace local.{NAMESPACE}"] == "read"
    project.up()
    assert uids(sandbox) == before
    project.run("preview", "--expect-no-changes")

    project.destroy()
    assert uids(sandbox).keys() - {"kube-root-ca.crt"} == {"foreign"}


@pytest.mark.long
def test_with_consent_the_namespace_goes(sandbox, project):
    moved = edit("namespace-create-false", "old")
    moved["rayfleet:volcano"]["jobs"]["vj"]["namespace"] = "default"
    del moved["rayfleet:ray"]
    project.set_config(moved | {"rayfleet:allowDeletion": [f"local/Namespace/{NAMESPACE}"]})
    project.up()
    assert get_json(sandbox, "namespace", NAMESPACE) is None
    project.destroy()
