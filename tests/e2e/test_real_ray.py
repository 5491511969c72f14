"""The examples that need NFS or an image that the real nodes lack, on Ray as local processes.

GPUs are logical, moto stands in for S3, and a folder for an NFS export.
"""

from dataclasses import replace

import pytest

from tests.support import s3
from tests.support.ray_examples import (
    DESCRIBE_CLUSTER,
    EXAMPLES,
    declared_resources,
    resources_in,
    result_in,
    stack_file,
)
from tests.support.real_ray import stores
from tests.support.real_ray.examples import printed_by, running
from tests.support.real_ray.images import rllib_image, spark_image, torch_image
from tests.support.real_ray.package_addresses import ADDRESSES
from tests.support.sandbox import get_json
from tests.support.stacks import ROOT


def submitted(ray, example):
    return result_in(ray.submit(EXAMPLES / example, "python main.py"))


def finished_job(ray, sandbox, name):
    """What the job printed, as its submitter pod kept it."""

    def status():
        return get_json(sandbox, f"rayjob/{name}").get("status", {})

    ray.wait_for(lambda: status().get("jobDeploymentStatus") in ("Complete", "Failed"))
    log = "".join(pod.log() for pod in ray.pods("submitter"))
    assert status()["jobStatus"] == "SUCCEEDED", f"{status().get('message')}\n{log[-4000:]}"
    ray.wait_for(lambda: not ray.pods("head") and not ray.pods("worker"))
    return result_in(log)


@pytest.mark.long
def test_awkward_values_reach_ray_as_written(sandbox, tmp_path):
    path = ROOT / "tests" / "stacks" / "Pulumi.real-ray.yaml"
    token = {"metadata": {"name": "own-token"}, "stringData": {"auth_token": "chosen-by-the-user"}}
    look_around = """
import json, os, ray
def look():
    return {
        "price": os.environ["PRICE"],
        "may_write": os.access(os.environ["STORE_REFERENCE"], os.W_OK),
        "may_read": os.access(os.environ["STORE_REFERENCE"], os.R_OK),
        "spills_to": [name for name in os.listdir("/tmp/ray") if name.startswith("it")],
    }
print(json.dumps(ray.get(ray.remote(num_gpus=2)(look).remote())))
"""
    with running(sandbox, path, tmp_path, s3.KEYS | token) as ray:
        ray.wait_until_ready(workers=1)
        cluster = printed_by(ray, DESCRIBE_CLUSTER)
        nodes = {node["Labels"].get("ray.io/node-group"): node for node in cluster["nodes"]}
        seen = printed_by(ray, look_around)

        assert ray.token == "chosen-by-the-user"
        assert resources_in(cluster) == declared_resources(path)
        assert nodes["gpu"]["Resources"]["object_store_memory"] == 100 * 2**20
        assert {"example.com/disk": "nvme", "tier": "true"}.items() <= nodes["gpu"][
            "Labels"
        ].items()
        assert seen == {
            "price": "$(RAY_PORT) costs $$5; `true` 'it' \"is\"",
            "may_write": False,
            "may_read": True,
            "spills_to": ["it's $HOME"],
        }


@pytest.mark.long
def test_parquet_goes_to_the_bucket_and_the_shared_volume(sandbox, tmp_path):
    with running(sandbox, stack_file("parquet"), tmp_path, s3.KEYS) as ray:
        bucket = stores.start_s3(ray)
        ray.wait_until_ready(workers=1)

        assert submitted(ray, "parquet") == {
            "bucket": {"orders": 1000, "cents": 10 * sum(range(1000))},
            "volume": {"orders": 250, "cents": 10 * sum(range(0, 1000, 4))},
        }
        assert any(key.endswith(".parquet") for key in s3.keys(bucket, "lake/orders/"))
        assert list(tmp_path.glob("claims/*/shop-0/*.parquet"))


@pytest.mark.long
def test_training_learns_on_two_workers_and_resumes_from_its_checkpoint(sandbox, tmp_path):
    image = replace(torch_image(), working_folder=EXAMPLES / "pytorch-training")
    with running(sandbox, stack_file("pytorch-training"), tmp_path, image=image) as ray:
        assert finished_job(ray, sandbox, "train") == {
            "learned": [2, -3, 1],
            "epoch": 6,
            "resumed_after_epoch": 2,
            "workers": 2,
            "device": "cpu",
        }
        assert len(list(tmp_path.glob("claims/*/linear/checkpoint_*/state.pt"))) == 2


@pytest.mark.long
def test_rllib_learns_to_balance_the_pole(sandbox, tmp_path):
    image = replace(rllib_image(), working_folder=EXAMPLES / "rllib-cartpole")
    with running(sandbox, stack_file("rllib-cartpole"), tmp_path, image=image) as ray:
        result = finished_job(ray, sandbox, "cartpole")

    assert result["env_runners"] == 2
    assert result["first_return"] < 50 < 100 <= result["last_return"], result
    assert list(tmp_path.glob("claims/*/cartpole/algorithm_state.*"))


@pytest.mark.long
def test_spark_reads_hdfs(sandbox, tmp_path):
    image = spark_image()
    with running(sandbox, stack_file("spark-hdfs"), tmp_path, image=image) as ray:
        hdfs = stores.start_hdfs(ray, image)
        hdfs("-mkdir", "/warehouse")
        table = EXAMPLES / "spark-hdfs" / "sales.csv"
        ray.wait_for(lambda: not hdfs("-put", "-f", table, "/warehouse", check=False).returncode)
        ray.wait_until_ready(workers=1)

        assert submitted(ray, "spark-hdfs") == {"north": 550, "south": 970}


def test_the_table_of_code_addresses_is_rays_own_verdict():
    from ray._private.runtime_env.validation import validate_uri

    def is_taken(address, field):
        try:
            validate_uri(address, field)
        except ValueError:
            return False
        return True

    verdicts = {a: (is_taken(a, "working_dir"), is_taken(a, "py_modules")) for a in ADDRESSES}

    assert verdicts == ADDRESSES
