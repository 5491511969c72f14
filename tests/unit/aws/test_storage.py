"""How stores reach pods, and what outlives a destroy."""

from xml.etree import ElementTree

import pytest

from rayfleet.render.aws import types
from tests.support.aws.stacks import aws_resources, eks_clusters
from tests.support.stacks import bundle_of

KEYS = "accessKeyId: {secret: s, key: id}, secretAccessKey: {secret: s, key: key}"
COS = "https://cos.ap-guangzhou.myqcloud.com"
STORES = f"""
    bucket: {{s3: {{bucket: abc, prefix: runs/}}}}
    cos: {{s3Compatible: {{endpoint: "{COS}", bucket: a-125, {KEYS}}}}}
    minio: {{s3Compatible: {{endpoint: "http://minio.data:9000/", bucket: abc, {KEYS}}}}}
    nfs: {{nfs: {{server: files, path: /export}}}}
    efs: {{efs: {{}}}}
    fast: {{lustre: {{}}}}
    theirs: {{lustre: {{id: fs-00000000, dnsName: fs.example, mountName: abcd}}}}
    hadoop: {{hdfs: {{uri: "hdfs://nn:8020/data", hdfsSite: {{a.b: "<x> & $(y)"}}, user: ray}}}}
    spill: {{scratch: {{size: 100Gi}}}}
"""
EVERY_KIND = ["bucket", "cos", "efs", "fast", "hadoop", "nfs", "spill", "theirs"]


def manifests(stores=(), storage=STORES, **settings):
    job = {"version": "2.58.0", "entrypoint": "x", "stores": list(stores), "submitFrom": "pod"}
    job |= {"workers": {"a": {}, "b": {}}} | settings
    bundle = bundle_of(clusters=eks_clusters(), storage=storage, ray={"jobs": {"j": job}})
    return [manifest.body for manifest in bundle.manifests]


def of_kind(bodies, kind):
    return [body for body in bodies if body["kind"] == kind]


def pods(bodies):
    cluster = of_kind(bodies, "RayJob")[0]["spec"]["rayClusterSpec"]
    return [g["template"]["spec"] for g in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])]


def variables(pod):
    return {v["name"]: v.get("value", v.get("valueFrom")) for v in pod["containers"][0]["env"]}


def test_every_store_reaches_the_head_and_every_worker_but_not_the_submitter():
    bodies = manifests(EVERY_KIND)
    claims = {claim["metadata"]["name"] for claim in of_kind(bodies, "PersistentVolumeClaim")}
    (account,) = of_kind(bodies, "ServiceAccount")
    assert len(pods(bodies)) == 3
    for pod in pods(bodies):
        mounts = pod["containers"][0]["volumeMounts"]
        paths = ["/mnt/efs", "/mnt/fast", "/mnt/hadoop", "/mnt/nfs", "/tmp/ray", "/mnt/theirs"]
        assert [mount["mountPath"] for mount in mounts] == paths
        assert [mount["name"] for mount in mounts] == [volume["name"] for volume in pod["volumes"]]
        used = [v["persistentVolumeClaim"] for v in pod["volumes"] if "persistentVolumeClaim" in v]
        assert {claim["claimName"] for claim in used} == claims
        assert {f"STORE_{name.upper()}" for name in EVERY_KIND} <= set(variables(pod))
        assert pod["serviceAccountName"] == account["metadata"]["name"]
    submitter = of_kind(bodies, "RayJob")[0]["spec"]["submitterPodTemplate"]["spec"]
    assert not {"volumes", "serviceAccountName", "initContainers"} & set(submitter)


def test_a_volcano_job_keeps_its_shared_memory_beside_its_stores():
    job = "{image: a, stores: [nfs], tasks: {t: {command: [a], sharedMemory: 1Gi}}}"
    bundle = bundle_of(clusters=eks_clusters(), storage=STORES, volcano=f"{{jobs: {{j: {job}}}}}")
    (body,) = (manifest.body for manifest in bundle.manifests if manifest.kind == "Job")
    pod = body["spec"]["tasks"][0]["template"]["spec"]
    assert {volume["name"] for volume in pod["volumes"]} == {"store-nfs", "shared-memory"}
    assert len(pod["containers"][0]["volumeMounts"]) == 2


def test_scratch_is_reserved_and_is_the_volume_that_the_autoscaler_shares():
    head, worker, _ = pods(manifests(["spill"]))
    for pod, size in ((head, "10Gi"), (worker, "100Gi")):
        assert pod["volumes"] == [{"name": "ray-logs", "emptyDir": {"sizeLimit": size}}]
        assert pod["containers"][0]["resources"]["requests"]["ephemeral-storage"] == size


def test_a_lone_service_sets_the_clients_variables_and_its_keys_stay_in_secrets():
    found = variables(pods(manifests(["cos"]))[0])
    assert found["AWS_ENDPOINT_URL"] == COS
    assert (found["AWS_REGION"], found["STORE_COS_ADDRESSING"]) == ("ap-guangzhou", "virtual")
    assert found["AWS_SECRET_ACCESS_KEY"] == {"secretKeyRef": {"name": "s", "key": "key"}}


@pytest.mark.parametrize("other", ["bucket", "cos"])
def test_one_services_keys_never_shadow_anothers(other):
    found = variables(pods(manifests(["minio", other]))[0])
    assert not {"AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID"} & set(found)
    assert found["STORE_MINIO_ENDPOINT_URL"] == "http://minio.data:9000"


def test_a_bucket_gives_its_address_and_region_and_the_users_variables_win():
    found = variables(pods(manifests(["bucket"], env={"AWS_DEFAULT_REGION": "mine"}))[0])
    assert (found["STORE_BUCKET"], found["AWS_REGION"]) == ("s3://abc/runs", "us-east-1")
    assert found["AWS_DEFAULT_REGION"] == "mine"


def test_hadoops_files_keep_the_users_text_and_an_edit_restarts_the_pods():
    bodies = manifests(["hadoop"])
    (files,) = (one["data"] for one in bodies if one["metadata"]["name"] == "j-rayjob-hadoop")
    values = {
        name: ElementTree.fromstring(text).findtext("*/value") for name, text in files.items()
    }
    assert values == {"core-site.xml": "hdfs://nn:8020", "hdfs-site.xml": "<x> & $(y)"}
    assert variables(pods(bodies)[0])["HADOOP_CONF_DIR"] == "/mnt/hadoop"
    edited = manifests(["hadoop"], STORES.replace("<x>", "z"))
    assert of_kind(edited, "RayJob") != of_kind(bodies, "RayJob")


def test_only_a_writer_of_a_new_lustre_file_system_takes_ownership():
    (container,) = pods(manifests(["fast", "theirs"]))[0]["initContainers"]
    assert container["command"] == ["chown", "1000:100", "/mnt/fast"]
    reader = pods(manifests(readOnlyStores=["fast"]))[0]
    assert "initContainers" not in reader
    assert reader["containers"][0]["volumeMounts"][0]["readOnly"] is True


def test_a_store_that_is_pointed_elsewhere_gets_a_new_claim_but_a_larger_one_does_not():
    def claims(storage):
        return of_kind(manifests(["nfs", "fast"], storage), "PersistentVolumeClaim")

    assert claims(STORES.replace("/export", "/other")) != claims(STORES)
    assert claims(STORES.replace("lustre: {}", "lustre: {size: 2400Gi}")) == claims(STORES)


def retained(settings=""):
    kinds = {"a": "s3: {bucket: abc, create: true}", "b": "efs: {}", "c": "lustre: {}"}
    storage = "\n".join(f"{name}: {{{kind}, {settings}}}" for name, kind in kinds.items())
    made = aws_resources(clusters=eks_clusters(), storage=storage)
    return made, {name for name, resource in made.items() if resource.retain}


def test_data_survives_a_destroy_with_all_that_it_stands_on():
    made, kept = retained()
    assert {made[name].type for name in kept} >= {types.BUCKET, types.EFS, types.LUSTRE}
    assert made["main.store.a.bucket"].inputs["forceDestroy"] is False
    for name in kept:
        # Or AWS would refuse to delete what it refers to, and the destroy would fail.
        assert {other for other in made if f"source='{other}'" in repr(made[name].inputs)} <= kept
    assert not {made[name].type for name in kept} & {types.NAT_GATEWAY, types.EFS_MOUNT_TARGET}


def test_delete_data_leaves_nothing():
    made, kept = retained("deleteData: true")
    assert kept == set()
    assert made["main.store.a.bucket"].inputs["forceDestroy"] is True
