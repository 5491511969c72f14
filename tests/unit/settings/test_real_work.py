"""Stacks for real work that once needed a patch. They are model-written."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import load_stack
from rayfleet.render.pod_specs import pod_templates
from tests.support.settings import broken_rules, cluster_with, main, refusal, volume_at
from tests.support.stacks import data

STACKS = {
    path.name.split(".")[1]: path for path in sorted(Path(__file__).parent.glob("stacks/*.yaml"))
}
OLD_RAY = {"old-ray", "hdfs-beside-cos"}


def objects(name):
    return [one.body for one in render_loaded(load_stack(STACKS[name])).clusters["main"].manifests]


@pytest.mark.parametrize("name", STACKS)
def test_it_has_no_patch_and_passes(name):
    assert "patch" not in STACKS[name].read_text()
    assert broken_rules(load_stack(STACKS[name])) == ["versions/ray-without-token"] * (
        name in OLD_RAY
    )


def test_verl_gets_its_claim_its_user_and_its_efa():
    found = objects("verl-existing")
    head, worker = pod_templates(found)

    for template in (head, worker):
        assert volume_at(template, "/fsx")[1] == {
            "persistentVolumeClaim": {"claimName": "fsx-claim"}
        }
        assert template["spec"]["securityContext"]["runAsUser"] == 0
        assert template["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] == "true"
    assert main(worker)["resources"]["limits"]["vpc.amazonaws.com/efa"] == "16"
    assert not [one for one in found if one["kind"].startswith("PersistentVolume")]


def test_hdfs_and_cos_share_one_configuration():
    found = objects("hdfs-beside-cos")
    (files,) = (one["data"] for one in found if "core-site.xml" in one.get("data", ()))
    properties = {p[0].text: p[1].text for p in ElementTree.fromstring(files["core-site.xml"])}

    assert properties == {"fs.defaultFS": "hdfs://nn:8020", "fs.cosn.bucket.region": "ap-guangzhou"}
    for template in pod_templates(found):
        env = {one["name"]: one.get("value") for one in main(template)["env"]}
        assert env["STORE_COS"] == "cosn://bucket-1250000000/ray_data"
        assert env["STORE_WAREHOUSE"] == "hdfs://nn:8020/data"
        assert "configMap" in volume_at(template, env["HADOOP_CONF_DIR"])[1]


def test_hadoop_stores_that_contradict_each_other_are_refused():
    storage = data("""
        a: {hdfs: {uri: "hdfs://a", coreSite: {io.file.buffer.size: "1"}}}
        b: {hdfs: {uri: "cosn://b", coreSite: {io.file.buffer.size: "2"}}}
    """)

    assert "differ in io.file.buffer.size" in refusal(
        cluster_with("stores: [a, b]", storage=storage)
    )
