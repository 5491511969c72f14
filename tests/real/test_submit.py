"""A researcher's day in containers, with a team member's token and no other right."""

import base64
import json
import os
import re
import signal
import subprocess

import psutil
import pytest
import requests

from rayfleet.render.patch import merged
from tests.support.real_nodes import RAY_VERSION, patiently
from tests.support.researcher import SECTIONS, TEAM, researcher_on
from tests.support.submitting import AWKWARD_WORDS

pytestmark = pytest.mark.long

PROGRAM = """\
import json, os, sys, time
facts = {
    "arguments": sys.argv[2:],
    "files": sorted(os.listdir()),
    "variables": [os.environ.get(name) for name in ("SITE", "OWN_SECRET", "OF_THE_STACK")],
    "hidden_gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
}
print("facts", json.dumps(facts))
print("token", os.environ["RAY_AUTH_TOKEN"], flush=True)
for count in range(int(sys.argv[1])):
    print("count", count, flush=True)
    time.sleep(0.2)
sys.stdout.buffer.write(b"bad \\xff byte\\nthe end")
sys.exit(3 if int(sys.argv[1]) else 0)
"""
USES_RAY = """\
import ray, socket, time
@ray.remote(num_gpus=1)
class Holder:
    def host(self):
        return socket.gethostname()
holders = [Holder.remote() for _ in range(2)]
print("hosts", len(set(ray.get([one.host.remote() for one in holders]))), flush=True)
time.sleep(3600)
"""
SMALL = {"version": RAY_VERSION, "namespace": TEAM, "head": {"takesWork": True}}
NIGHTLY = SMALL | {"entrypoint": "true", "schedule": "0 0 29 2 *", "env": {"OF_THE_STACK": "yes"}}


@pytest.fixture(scope="module")
def ada(platform, tmp_path_factory):
    platform.deploy(**merged(SECTIONS, {"ray": {"jobs": {"nightly": NIGHTLY}}}))
    with researcher_on(platform, tmp_path_factory.mktemp("ada")) as researcher:
        yield researcher


@pytest.fixture
def code(tmp_path):
    files = {"main.py": PROGRAM, "uses_ray.py": USES_RAY, ".gitignore": "*.ckpt", "a.ckpt": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def facts_in(command):
    return json.loads(re.search("^facts (.*)", command.out, re.M)[1])


def left_of(platform, name):
    kinds = "rayjobs,rayclusters,jobs.batch,pods,secrets,networkpolicies,services,podgroups"
    return sorted(
        one["kind"]
        for one in platform.get(kinds, "-n", TEAM)
        if name in one["metadata"]["name"] or one["metadata"]["name"].startswith("folder-")
    )


def head_runs(platform, name):
    return any(pod["status"]["phase"] == "Running" for pod in platform.ray_pods(name, "head", TEAM))


def check_the_output_across_a_dropped_connection(platform, ada, submit):
    submit.prints("count 5\n")
    secrets = platform.get("secrets", "-n", TEAM, "--selector=ray.io/cluster")
    (token,) = (base64.b64decode(one["data"]["auth_token"]).decode() for one in secrets)
    lines = [" ".join(one.info["cmdline"] or ()) for one in psutil.process_iter(["cmdline"])]
    with ada.line.dropped():
        submit.prints("The connection dropped")
    submit.ends_with(3)

    assert facts_in(submit)["arguments"] == AWKWARD_WORDS
    assert facts_in(submit)["files"] == [".gitignore", "main.py", "uses_ray.py"]
    assert facts_in(submit)["variables"][1] == "it's $mine"
    assert re.findall(r"^count (\d+)$", submit.out, re.M) == list(map(str, range(60)))
    assert submit.out.rstrip().endswith("bad \ufffd byte\nthe end")
    assert "token [secret]\n" in submit.out
    assert "failed with exit code 3" in submit.err
    assert [text for text in (submit.out, submit.err, *lines) if token in text] == []


def test_a_folder_runs_and_its_log_outlives_its_cluster(platform, ada, code):
    options = ["--name=first", "--gpus=2", f"--dir={code}", "--env=OWN_SECRET"]
    submit = ada.start("submit", *options, "--", "python", "main.py", 60, *AWKWARD_WORDS)
    (gang,) = patiently(lambda: platform.get("podgroups", "-n", TEAM))
    check_the_output_across_a_dropped_connection(platform, ada, submit)

    assert "1 pod of 2 GPUs" in submit.err
    assert (facts_in(submit)["variables"][0], facts_in(submit)["hidden_gpus"]) == ("sandbox", None)
    assert gang["spec"]["queue"] == TEAM
    patiently(
        lambda: {"RayCluster", "Secret", "NetworkPolicy"}.isdisjoint(left_of(platform, "first"))
    )
    assert [pod["status"]["phase"] for pod in platform.get("pods", "-n", TEAM)] == ["Succeeded"]
    assert ada.run("logs", "first").out == submit.out
    assert ada.run("logs", "first", "--follow", status=3).out == submit.out
    assert ada.states() == {"first": "failed"}
    ada.run("cancel", "first", "--delete")
    patiently(lambda: left_of(platform, "first") == [])


def test_refusals_with_the_real_role(ada):
    assert "fit/exceeds-queue-capability" in ada.run("submit", "--gpus=8", "true", status=1).err
    assert "may not" in ada.run("submit", "-n", "default", "true", status=2).err
    with ada.line.dropped():
        assert "is out of reach" in ada.run("jobs", status=2).err


def check_the_dashboard(ada, name):
    opened = ada.start("open", name, "--no-browser")
    opened.prints("http://")
    link = opened.out.split()[0]
    jobs = re.match("http://[^/]+", link)[0] + "/api/jobs/"
    with requests.Session() as browser, requests.Session() as stranger:
        browser.trust_env = stranger.trust_env = False
        assert "<html" in browser.get(link, timeout=60).text
        assert browser.get(jobs, timeout=60).json()[0]["submission_id"]
        assert stranger.get(link, timeout=60).status_code == 403
        assert stranger.get(jobs, timeout=60).status_code == 401
        opened.process.send_signal(signal.SIGINT)
        opened.ends_with(0)
        assert browser.cookies["ray-authentication-token"] not in opened.out + opened.err


def test_ctrl_c_leaves_a_gang_running_and_cancel_frees_it(platform, ada, code):
    options = ["--name=gang", "--gpus=2", "--nodes=2", "--cpus=1", f"--dir={code}"]
    submit = ada.start("submit", *options, "--", "python", "uses_ray.py")
    submit.prints("hosts 2")
    submit.process.send_signal(signal.SIGINT)
    submit.ends_with(130)

    assert f"Job gang is still running or queued in namespace {TEAM}, with 2 GPUs" in submit.err
    assert f"rayfleet cancel gang -n {TEAM}" in submit.err
    check_the_dashboard(ada, "gang")
    queued = ada.start("submit", "--name=queued", "--gpus=4", "--", "true")
    queued.prints("are held: ")
    assert ada.states() == {"gang": "running", "queued": "waiting"}
    ada.run("cancel", "queued")
    assert "Job queued was deleted" in queued.ends_with(1).err

    assert "Its cluster has gone" in ada.run("cancel", "gang").out
    assert "hosts 2" in ada.run("logs", "gang").out
    assert ada.states() == {"gang": "cancelled"}
    ada.run("cancel", "gang", "--delete")
    patiently(lambda: left_of(platform, "gang") == left_of(platform, "queued") == [])


def test_a_detached_copy_runs_with_no_client(platform, ada, code):
    options = ["--like=nightly", "--detach", f"--dir={code}"]
    name = ada.run("submit", *options, "--", "python", "main.py", 0).out.strip()
    assert "RayJob" in left_of(platform, name)
    patiently(lambda: platform.get(f"rayjob/{name}", "-n", TEAM).get("status", {}).get("endTime"))
    patiently(lambda: "RayCluster" not in left_of(platform, name))

    assert facts_in(ada.run("logs", name, "--follow"))["variables"][2] == "yes"
    ada.run("cancel", name, "--delete")
    patiently(lambda: left_of(platform, name) == [])


def test_a_large_folder_is_uploaded_and_keep_0_leaves_nothing(platform, ada, code):
    (code / "weights").write_bytes(os.urandom(80 * 2**20))
    digest = subprocess.check_output(["sha256sum", "weights"], cwd=code, text=True)

    submit = ada.run("submit", "--name=large", "--keep=0", f"--dir={code}", "sha256sum", "weights")

    assert digest in submit.out
    patiently(lambda: left_of(platform, "large") == [])


def test_a_client_that_is_killed_before_its_upload_holds_no_gpu_for_long(platform, ada, code):
    (code / "weights").write_bytes(os.urandom(2 * 2**20))
    options = ["--name=killed", "--gpus=4", "--upload-timeout=5s", f"--dir={code}"]
    submit = ada.start("submit", *options, "true")
    submit.prints("Submitted")
    submit.process.kill()
    patiently(lambda: head_runs(platform, "killed"))
    patiently(lambda: not platform.ray_pods("killed", "head", TEAM))

    assert "the folder did not arrive within 5 s" in ada.run("logs", "killed", "-f", status=1).out
    ada.run("cancel", "killed", "--delete")
    patiently(lambda: left_of(platform, "killed") == [])


def test_a_standing_cluster(platform, ada, code):
    platform.deploy(**merged(SECTIONS, {"ray": {"clusters": {"lab": SMALL}}}))
    on_lab = ["submit", "--on=lab", f"--dir={code}", "--env=OWN_SECRET"]
    submit = ada.start(*on_lab, "--name=quick", "--", "python", "main.py", 60, *AWKWARD_WORDS)
    check_the_output_across_a_dropped_connection(platform, ada, submit)
    assert ada.run("logs", "quick").out == submit.out
    assert "fit/demand" in ada.run(*on_lab, "--gpus=1", "true", status=1).err

    name = ada.run(*on_lab, "--detach", "sleep", 3600).out.strip()
    patiently(lambda: ada.states() == {"quick": "failed", name: "running"})
    check_the_dashboard(ada, name)
    assert "is cancelled. Cluster lab stays." in ada.run("cancel", name).out
    ada.run("cancel", name, "quick", "--delete")
    assert ada.states() == {}
