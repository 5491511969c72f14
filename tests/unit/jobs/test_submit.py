"""`rayfleet submit`, `jobs` and `cancel` against a stand-in for the API server."""

import base64
import io
import json
import os
import re
import socket
import subprocess
import zipfile

import pytest
import yaml

from rayfleet.checks.plain_manifests import check_manifests
from rayfleet.checks.review import Review
from rayfleet.checks.stack import stack_cluster
from rayfleet.checks.subjects import object_subject
from rayfleet.cli.main import main
from rayfleet.finding import Severity
from rayfleet.render.pod_specs import pod_templates
from tests.support.fake_cluster import fake_cluster, kubeconfig_for
from tests.support.local_http import serving
from tests.support.stacks import loaded
from tests.support.submitting import AWKWARD_WORDS, PLATFORM

NIGHTLY = {
    "version": "2.58.0",
    "namespace": "research",
    "entrypoint": "python nightly.py",
    "runtimeEnv": {"workingDir": "s3://example-results/code.zip", "pip": ["torch"]},
    "stores": ["results"],
    "teardownAfterSeconds": 600,
    "workers": {"gpu": {"pool": "gpu", "gpu": 1, "replicas": 3}},
}
RAY = {"jobs": {"nightly": NIGHTLY, "cron": NIGHTLY | {"schedule": "0 3 * * *"}}}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/train.py").write_text("print(1)")
    monkeypatch.chdir(tmp_path / "code")
    with fake_cluster(tmp_path, monkeypatch, ray=RAY) as running:
        yield running


def submit(cluster, *options, command=("python", "train.py"), name="mine"):
    assert main(["submit", "--detach", "--name", name, *options, "--", *command]) == 0
    return cluster.named("rayjobs")[name]


def ray_pods(job):
    return list(pod_templates(job["spec"]["rayClusterSpec"]))


def variables(template):
    return {one["name"]: one for one in template["spec"]["containers"][0]["env"]}


def order_of(job):
    """As the kubelet gives it to the submitter."""
    text = variables(job["spec"]["submitterPodTemplate"])["RAYFLEET_ORDER"]["value"]
    assert "$(" not in text.replace("$$", "")
    return json.loads(text.replace("$$", "$"))


def test_a_job_gets_the_teams_queue_stores_and_defaults(cluster, capsys):
    job = submit(cluster, "--gpus", "2", "--dir", ".")
    (head,) = ray_pods(job)

    assert capsys.readouterr().out == "mine\n"
    assert job["metadata"]["labels"]["volcano.sh/queue-name"] == "research"
    assert (job["spec"]["activeDeadlineSeconds"], job["spec"]["shutdownAfterJobFinishes"]) == (
        7200,
        True,
    )
    assert head["spec"]["serviceAccountName"] == "team-stores"
    assert head["spec"]["nodeSelector"] == {"rayfleet.io/pool": "gpu"}
    assert "nodeSelector" not in job["spec"]["submitterPodTemplate"]["spec"]
    assert head["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == "2"
    assert {"STORE_RESULTS", "STORE_COS", "STORE_CORPUS", "SITE"} <= variables(head).keys()
    assert head["spec"]["containers"][0]["volumeMounts"][0]["readOnly"] is True


def test_the_job_owns_its_folder_variables_and_network_policy(cluster, monkeypatch, capsys):
    monkeypatch.setenv("HF_TOKEN", "hush-hush")
    job = submit(cluster, "--dir", ".", "--env", "HF_TOKEN", "-e", "SITE=$(b)")
    secrets = cluster.named("secrets")
    (folder,) = (one for name, one in secrets.items() if name.startswith("folder-"))

    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(folder["data"]["folder.zip"])))
    assert archive.read("train.py") == b"print(1)"
    values = {k: base64.b64decode(v) for k, v in secrets["mine-variables"]["data"].items()}
    assert values == {"HF_TOKEN": b"hush-hush", "SITE": b"$(b)"}
    assert "value" not in variables(ray_pods(job)[0])["SITE"]
    assert "hush" not in json.dumps(job) + "".join(capsys.readouterr())
    for owned in (*secrets.values(), cluster.named("networkpolicies")["mine-rayjob"]):
        assert owned["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"]


def test_arguments_come_out_of_rays_shell_as_typed(cluster):
    job = submit(cluster, command=["printf", r"%s\0", *AWKWARD_WORDS])

    output = subprocess.check_output(order_of(job)["body"]["entrypoint"], shell=True, text=True)
    assert output.split("\0")[:-1] == AWKWARD_WORDS


@pytest.mark.parametrize(
    ("options", "pods"),
    [
        ("", [0]),
        ("--gpus 4", [4]),
        ("--gpus 6", [0, 3]),
        ("--gpus 4 --nodes 4 --store spill", [0, 1]),
        ("--like nightly", [0, 1]),
        ("--like cron", [0, 1]),
    ],
)
def test_each_shape_passes_every_rule_for_what_a_member_applies(cluster, options, pods):
    job = submit(cluster, "--dir", ".", *options.split())
    limits = (one["spec"]["containers"][0]["resources"]["limits"] for one in ray_pods(job))
    assert [int(one.get("nvidia.com/gpu", 0)) for one in limits] == pods

    own = [body for key, body in cluster.objects.items() if "ownerReferences" in body["metadata"]]
    subjects = [object_subject(body, lambda _: None) for body in (job, *own)]
    platform = stack_cluster(loaded(**PLATFORM | {"ray": RAY}), None, "research")
    found = check_manifests(subjects, Review(), beside=platform)
    assert [str(one) for one in found if one.severity is Severity.ERROR] == []


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--gpus 16", 1, "fit/exceeds-queue-capability"),
        ("--gpus 4 --queue small", 1, "fit/exceeds-queue-capability"),
        ("--gpus 20 -n product", 1, "fit/gang-exceeds-nodes"),
        ("--gpus 8 --nodes 1", 1, "fit/pod-larger-than-any-node"),
        ("--gpus 1 --memory 900Gi", 1, "fit/pod-larger-than-any-node"),
        ("--gpus 1 --pool system", 1, "fit/resource-not-offered"),
        ("--gpus 3 --nodes 2", 2, "multiple of --nodes"),
        ("--pool gpus", 2, "Did you mean 'gpu'"),
        ("--queue product", 2, "--queue: this namespace has no 'product'"),
        ("--store theirs", 2, "--store: this namespace has no 'theirs'"),
        ("--memory lots", 2, "--memory: "),
        ("--ray-version 2", 2, "--ray-version: "),
        ("--like nightly --gpus 2", 2, "takes no --gpus"),
        ("--like nightlu", 2, "Did you mean 'nightly'"),
        ("--on none --image a --keep 0", 2, "takes no --image, --keep"),
        ("--name nightly", 2, "There is a job nightly already"),
        ("--name My_Job", 2, "lower-case"),
        ("--env NOT_SET_HERE", 2, "NOT_SET_HERE is not set"),
        ("--dir nowhere", 2, "nowhere is no folder"),
        ("-n typo", 2, "no namespace 'typo'"),
        ("--context typo", 2, "no context 'typo'"),
    ],
)
def test_a_refusal_names_its_cause_and_makes_nothing(cluster, capsys, options, status, words):
    before = set(cluster.objects)

    assert main(["submit", *options.split(), "--", "true"]) == status
    assert words in capsys.readouterr().err
    assert set(cluster.objects) == before


def test_a_copy_keeps_the_cluster_and_frees_it_at_once(cluster):
    original = cluster.named("rayjobs")["nightly"]
    job = submit(cluster, "--like", "nightly", "--pip", "rich", command=())
    body = order_of(job)["body"]

    assert body["entrypoint"] == "python nightly.py"
    assert body["runtime_env"]["working_dir"] == "s3://example-results/code.zip"
    assert body["runtime_env"]["pip"] == {"packages": ["torch", "rich"]}
    assert [one["spec"] for one in ray_pods(job)] == [one["spec"] for one in ray_pods(original)]
    assert "ttlSecondsAfterFinished" not in job["spec"]
    cron = submit(cluster, "--like", "cron", "--dir", ".", name="other")
    assert cron["metadata"]["labels"]["volcano.sh/queue-name"] == "research"
    assert order_of(cron)["body"]["runtime_env"]["working_dir"].startswith("gcs://")


@pytest.mark.parametrize("options", ["--gpus 2", "--like nightly", "--like cron"])
def test_under_kueue_the_job_is_admitted_whole(tmp_path, monkeypatch, options):
    with fake_cluster(tmp_path, monkeypatch, ray=RAY, kueue={}) as cluster:
        job = submit(cluster, *options.split())

    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "research"
    assert "kueue.x-k8s.io" not in json.dumps(job["spec"])


def test_an_admin_in_another_namespace_gets_the_pools_that_are_published(cluster, capsys):
    cluster.put({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}})
    (head,) = ray_pods(submit(cluster, "--gpus", "1", "-n", "default"))

    assert "The pools are those published in kuberay-system." in capsys.readouterr().err
    assert head["spec"]["nodeSelector"] == {"rayfleet.io/pool": "gpu"}
    assert "serviceAccountName" not in head["spec"]


def test_where_nothing_is_published_it_says_so_and_sizes_by_the_nodes(cluster, capsys):
    cluster.objects = {key: one for key, one in cluster.objects.items() if key[0] != "configmaps"}
    offers = {"allocatable": {"cpu": "20", "memory": "80Gi", "nvidia.com/gpu": "2", "pods": "99"}}
    cluster.put({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": offers})
    job = submit(cluster, "--gpus", "4")
    said = capsys.readouterr().err

    assert "its pools, stores and defaults are not known" in said
    assert "2 pods of 2 GPUs, 17 CPUs and 68Gi, in queue research" in said
    assert re.search(r"warning \[fit/\S+\] On today's nodes", said)
    assert "nodeSelector" not in ray_pods(job)[1]["spec"]


def test_a_dry_run_prints_the_job_and_warns_of_a_script_that_stays_behind(cluster, capsys):
    assert main(["submit", "--dry-run", "python", "train.py", "--gpus", "9"]) == 0
    output = capsys.readouterr()

    assert yaml.safe_load(output.out)["spec"]["entrypoint"] == "python train.py --gpus 9"
    assert "train.py is not uploaded: there is no --dir" in output.err
    assert sorted(cluster.named("rayjobs")) == ["nightly"]


def test_a_job_that_the_cluster_refuses_leaves_nothing(cluster, capsys):
    cluster.refusals["POST", "rayjobs"] = 422, "denied request: no such class"
    before = set(cluster.objects)

    assert main(["submit", "--dir", ".", "-e", "A=b", "--", "true"]) == 1
    assert "refused to create rayjobs: denied request: no such class" in capsys.readouterr().err
    assert set(cluster.objects) == before


@pytest.mark.parametrize(
    ("status", "words"), [(404, "has no KubeRay"), (503, "Job mine may have been submitted")]
)
def test_other_failures_of_the_creation(cluster, capsys, status, words):
    cluster.refusals["POST", "rayjobs"] = status, "no"

    assert main(["submit", "--name", "mine", "true"]) == 2
    assert words in capsys.readouterr().err


def test_rays_own_image_says_its_version_and_python(cluster):
    job = submit(cluster, "--image", "rayproject/ray:2.61.0-py311")

    assert job["spec"]["rayClusterSpec"]["rayVersion"] == "2.61.0"


def test_a_role_for_rays_kinds_alone_is_enough(cluster, capsys):
    cluster.refusals["GET", "jobs"] = 403, "no"

    assert main(["jobs"]) == 0
    assert "nightly" in capsys.readouterr().out


COMMANDS = ["submit true", "jobs", "logs a", "open a", "cancel a", "why a"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("status", "words"),
    [(403, "add you to the team's members"), (401, "does not accept the credentials")],
)
def test_no_rights(cluster, capsys, command, status, words):
    cluster.refusals["all"] = status, 'it is forbidden: User "a" cannot get resource'

    assert main(command.split()) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_a_dead_api_server(tmp_path, monkeypatch, capsys, command):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        monkeypatch.setenv("KUBECONFIG", kubeconfig_for(url, tmp_path))

        assert main(command.split()) == 2
    assert f"The cluster at {url} is out of reach" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_a_login_page_in_the_api_servers_place(tmp_path, monkeypatch, capsys, command):
    with serving(lambda _: (200, b"<html>Sign in</html>")) as url:
        monkeypatch.setenv("KUBECONFIG", kubeconfig_for(url, tmp_path))

        assert main(command.split()) == 2
    assert "is no API server" in capsys.readouterr().err


def test_an_empty_dir_is_not_the_current_folder(cluster, capsys):
    with pytest.raises(SystemExit):
        main(["submit", "--dir", "", "--", "true"])
    assert "--dir: it is empty" in capsys.readouterr().err


def test_a_command_in_one_word(cluster, capsys):
    assert main(["submit", "--dry-run", "--", "python train.py"]) == 0
    assert "one word with spaces" in capsys.readouterr().err
    assert main(["submit", "--dry-run", "--", ""]) == 2


@pytest.mark.parametrize(
    ("line", "status"),
    [
        *(
            (line, 2)
            for line in ("-r base.txt", "--constraint=c.txt", "-e .", ".[gpu]", "../a.whl")
        ),
        *((line, 0) for line in ("--extra-index-url https://a.example", "-r https://a.example/r")),
        ("-r ${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}/base.txt", 0),
        ("-e git+https://a.example/b#egg=b", 0),
    ],
)
def test_requirements_that_only_this_machine_has(cluster, tmp_path, capsys, line, status):
    (tmp_path / "r.txt").write_text(f"\ufefftorch  # pinned below\r\n{line}\r\n")

    assert main(["submit", "--dry-run", "-r", "../r.txt", "--", "true"]) == status
    assert ("names a file of this machine" in capsys.readouterr().err) == bool(status)


def test_ended_jobs_are_listed_until_a_later_submit_finds_them_expired(cluster, capsys):
    ended = {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}
    submit(cluster, "--gpus", "8", name="old")["status"] = ended
    submit(cluster, "--keep", "9999d", name="kept")
    assert "old" not in cluster.named("rayjobs")
    cluster.named("rayjobs")["kept"]["status"] = ended | {"jobStatus": "STOPPED"}
    cluster.named("rayjobs")["nightly"]["status"] = ended
    submit(cluster, "--gpus", "8", command=["echo", "\x1b[2J"])
    capsys.readouterr()

    assert main(["jobs"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [row[:6] for row in rows[1:]] == [
        ["kept", "cancelled", "0", "research", "-", "ada"],
        ["mine", "waiting", "8", "research", "-", "ada"],
        ["nightly", "succeeded", "3", "research", "-", "-"],
    ]
    assert "\x1b" not in "".join(rows[2])


def test_cancel_deletes_a_job_that_waits_and_logs_says_that_it_has_not_started(cluster, capsys):
    submit(cluster)
    assert main(["logs", "mine"]) == 1
    assert "`rayfleet why mine -n research` says why" in capsys.readouterr().err

    assert main(["cancel", "mine", "mien"]) == 2
    assert main(["cancel", "mine", "nightly"]) == 0
    assert capsys.readouterr().out.count("pulumi up --refresh") == 1
    assert cluster.named("rayjobs") == {}


def test_a_large_folder_is_not_carried_and_ctrl_c_before_its_upload_deletes_the_job(
    cluster, monkeypatch, capsys
):
    def interrupt(_):
        (job,) = (one for name, one in cluster.named("rayjobs").items() if name != "nightly")
        assert order_of(job)["upload_seconds"] == 600
        assert cluster.named("secrets") == {}
        raise KeyboardInterrupt

    with open("weights", "wb") as file:  # noqa: PTH123
        file.write(os.urandom(2**20))
    monkeypatch.setattr("rayfleet.jobs.follow.time.sleep", interrupt)

    assert main(["submit", "--detach", "--dir", ".", "--", "true"]) == 130
    assert "Nothing is running." in capsys.readouterr().err
    assert sorted(cluster.named("rayjobs")) == ["nightly"]
