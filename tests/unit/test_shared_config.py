"""`rayfleet:extends`, `defaults`, project-level config and ESC environments."""

import json
import subprocess
import textwrap

import pytest

from rayfleet.cli.main import main
from rayfleet.errors import InputError
from rayfleet.finding import FindingsError
from rayfleet.graph.loaded import render_loaded
from rayfleet.load.includes import MAX_BASES
from rayfleet.load.stack import load_stack
from rayfleet.spec.ray.section import RaySpec

BASE = """\
config:
  rayfleet:clusters:
    main:
      existing: {context: shared}
      nodePools:
        system: {instanceType: m7i.2xlarge, min: 2, max: 3}
        gpu: {instanceType: g6.12xlarge, max: 4}
  rayfleet:ray:
    clusters:
      train:
        version: "2.58.0"
        workers:
          gpu:
            pool: gpu
            cpu: 10
            gpu: 1
            max: 4
"""
PROJECT = "name: p\nruntime: python\nstackConfigDir: stacks\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)

    def write(name, text):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text))
        return (root / name).relative_to(root)

    write("Pulumi.yaml", PROJECT)
    write("stacks/base.yaml", BASE)
    return write


def extending(write, *lines, name="dev", base="base.yaml"):
    config = "".join(f"  {line}\n" for line in (f"rayfleet:extends: {base}", *lines))
    return write(f"stacks/Pulumi.{name}.yaml", f"config:\n{config}")


def train(keys):
    return f"rayfleet:ray: {{clusters: {{train: {keys}}}}}"


def objects(path):
    return [one.body for one in render_loaded(load_stack(path)).clusters["main"].manifests]


def errors(path):
    with pytest.raises(FindingsError) as raised:
        load_stack(path)
    return [(str(one.location), one.path) for one in raised.value.findings]


def checked(capsys, *paths):
    status = main(["check", "--format=json", *map(str, paths)])
    return status, json.loads(capsys.readouterr().out)["findings"]


def commit():
    for command in ("init -q", "add -A", "-c user.name=a -c user.email=a@b.c commit -qm x"):
        subprocess.run(["git", *command.split()], check=True)


def test_a_stack_over_a_base_renders_as_one_file_does(write):
    whole = write("stacks/Pulumi.whole.yaml", BASE.replace("    max: 4\n", "    max: 16\n"))

    assert objects(extending(write, train("{workers: {gpu: {max: 16}}}"))) == objects(whole)
    assert objects(extending(write)) != objects(whole)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_base_as_windows_saves_it(write, encoding):
    clean = objects(extending(write))
    write("stacks/base.yaml", "").write_bytes(BASE.replace("\n", "\r\n").encode(encoding))

    assert objects(extending(write)) == clean


def test_a_later_base_wins_and_a_shared_one_undoes_nothing(write):
    for name, keys in (
        ("a", "{env: {A: a, BOTH: a}, version: '2.57.0'}"),
        ("b", "{env: {BOTH: b}}"),
    ):
        write(
            f"mixins/{name}.yaml",
            f"config:\n  rayfleet:extends: ../stacks/base.yaml\n  {train(keys)}",
        )

    stack = load_stack(extending(write, base="[../mixins/a.yaml, ../mixins/b.yaml]"))

    cluster = stack.spec.ray.clusters["train"]
    assert (cluster.version, cluster.env) == ("2.57.0", {"A": "a", "BOTH": "b"})


def test_delete_removes_a_bases_key_and_stays_in_a_patch(write):
    patch = "{spec: {enableInTreeAutoscaling: $delete}}"
    path = extending(write, train(f"{{workers: {{gpu: $delete}}, patch: {patch}}}"))

    cluster = load_stack(path).spec.ray.clusters["train"]
    assert (cluster.workers, cluster.patch) == (
        {},
        {"spec": {"enableInTreeAutoscaling": "$delete"}},
    )
    assert load_stack(extending(write, "rayfleet:ray: $delete")).spec.ray is None


def test_errors_and_findings_point_at_the_file_that_holds_the_value(write, capsys):
    path = extending(write, train("{workers: {gpu: {gpu: many}}}"))
    write("stacks/base.yaml", BASE.replace("cpu: 10", "cpu: lots"))
    assert sorted(errors(path)) == [
        ("stacks/Pulumi.dev.yaml:3", "clusters.train.workers.gpu.gpu"),
        ("stacks/base.yaml:15", "clusters.train.workers.gpu.cpu"),
    ]

    write("stacks/base.yaml", BASE.replace("cpu: 10", "cpu: 100"))
    assert main(["check", str(extending(write))]) == 1
    assert "stacks/base.yaml:1" in capsys.readouterr().out


def test_a_base_is_checked_through_the_stacks_that_extend_it(write, capsys):
    base = write("stacks/base.yaml", BASE.replace('        version: "2.58.0"\n', ""))
    extending(write, train("{version: '2.58.0'}"))
    assert checked(capsys, "stacks")[0] == checked(capsys, base)[0] == 0

    extending(write, name="prod")
    status, findings = checked(capsys, base)
    assert (status, [f["path"] for f in findings if f["severity"] == "error"]) == (
        1,
        ["clusters.train.version"],
    )
    assert findings[0]["message"].startswith("In Pulumi.prod.yaml: ")


def test_an_unreadable_stack_file_nearby_does_not_stop_a_check(write, capsys):
    write("old/Pulumi.broken.yaml", "").write_bytes(b"\xe9config")

    assert checked(capsys, write("trial.yaml", BASE))[0] == 0


@pytest.mark.parametrize(
    ("base", "message"),
    [
        ("gone.yaml", "Pulumi.dev.yaml:2: there is no file at stacks/gone.yaml"),
        ("Pulumi.dev.yaml", "a cycle: Pulumi.dev.yaml extends Pulumi.dev.yaml"),
        ("a.yaml", "stacks/b.yaml:2: a cycle: a.yaml extends b.yaml extends a.yaml"),
        ("../../outside.yaml", "leads out of the project"),
        ("/etc/hostname", "leads out of the project"),
        ("link.yaml", "leads out of the project"),
        ("../.git/config", "leads out of the project"),
        ("{a: b}", "expected the path of a file"),
        ("[[base.yaml]]", "expected the path of a file"),
        ("values.yaml", "stacks/values.yaml is no base"),
        ("foreign.yaml", "stacks/foreign.yaml:2: Pulumi does not read a base, so aws:region"),
        ("chain0.yaml", f"can have {MAX_BASES} bases"),
    ],
)
def test_a_base_that_cannot_be_used(write, tmp_path, base, message):
    (tmp_path / "outside.yaml").write_text(BASE)
    (tmp_path / "project/stacks/link.yaml").symlink_to(tmp_path / "outside.yaml")
    write(".git/config", BASE)
    write("stacks/values.yaml", "a: b")
    write("stacks/foreign.yaml", "config:\n  aws:region: us-east-1")
    for name, to in (("a", "b"), ("b", "a"), *((f"chain{n}", f"chain{n + 1}") for n in range(40))):
        write(f"stacks/{name}.yaml", f"config:\n  rayfleet:extends: {to}.yaml")

    with pytest.raises(InputError) as raised:
        load_stack(extending(write, base=base))

    assert message in str(raised.value)


DEFAULTS = """\
config:
  rayfleet:extends: base.yaml
  rayfleet:defaults:
    namespace: research
    version: "2.57.0"
    env: {A: shared, B: shared}
  rayfleet:ray:
    defaults: {env: {B: ray}}
    jobs:
      once: {entrypoint: python a.py, env: {A: $delete, C: own}}
  rayfleet:volcano:
    jobs:
      mpi: {image: "busybox:1", namespace: other, tasks: {t: {}}}
"""


def test_defaults_serve_each_kind_that_has_the_key(write):
    guest = "      guest: {entrypoint: python b.py, rayCluster: train}\n      once:"
    spec = load_stack(write("stacks/Pulumi.dev.yaml", DEFAULTS.replace("      once:", guest))).spec
    cluster, job, mpi = spec.ray.clusters["train"], spec.ray.jobs["once"], spec.volcano.jobs["mpi"]

    assert [one.namespace for one in (cluster, job, mpi)] == ["research", "research", "other"]
    assert (cluster.version, job.version) == ("2.58.0", "2.57.0")
    assert cluster.env == {"A": "shared", "B": "ray"}
    assert job.env == {"B": "ray", "C": "own"}
    assert spec.ray.jobs["guest"].version == "2.58.0"
    assert mpi.env == {"A": "shared", "B": "shared"}


@pytest.mark.parametrize("mistake", ["namespace: Research", "namspace: research"])
def test_a_mistake_in_the_defaults_is_reported_once_at_its_line(write, mistake):
    path = write("stacks/Pulumi.dev.yaml", DEFAULTS.replace("namespace: research", mistake))

    assert [where for where, _ in errors(path)] == ["stacks/Pulumi.dev.yaml:4"]


def test_a_spec_in_python_refuses_defaults_rather_than_ignore_them():
    with pytest.raises(ValueError, match="Only a stack file"):
        RaySpec(defaults={"version": "2.58.0"})


def project_config(text):
    sections = BASE.removeprefix("config:\n").replace("\n    ", "\n      ")
    for key in ("clusters", "ray"):
        sections = sections.replace(f"  rayfleet:{key}:\n", f"  rayfleet:{key}:\n    {text}\n")
    return f"{PROJECT}config:\n{sections}"


def test_project_config_gives_only_the_sections_that_a_stack_lacks(write):
    write("Pulumi.yaml", project_config("value:"))
    own = "config:\n  rayfleet:ray: {clusters: {other: {version: '2.58.0'}}}"

    spec = load_stack(write("stacks/Pulumi.dev.yaml", own)).spec

    assert (list(spec.clusters), list(spec.ray.clusters)) == (["main"], ["other"])
    assert errors(write("elsewhere/Pulumi.dev.yaml", own))[0][1] == ""


def test_errors_in_project_config_point_at_it(write):
    path = write("stacks/Pulumi.dev.yaml", "config: {rayfleet:monitoring: {}}")
    write("Pulumi.yaml", project_config("value:").replace("cpu: 10", "cpu: lots"))
    assert errors(path) == [("Pulumi.yaml:20", "clusters.train.workers.gpu.cpu")]

    write("Pulumi.yaml", PROJECT + BASE)
    with pytest.raises(InputError, match=r"Pulumi\.yaml:5: .* under `value:`"):
        load_stack(path)


def test_the_project_can_give_every_stack_a_base(write):
    write("Pulumi.yaml", f"{PROJECT}config:\n  rayfleet:extends: stacks/base.yaml")

    spec = load_stack(write("stacks/Pulumi.dev.yaml", "config: {rayfleet:volcano: {}}")).spec

    assert spec.volcano and list(spec.ray.clusters) == ["train"]


@pytest.mark.parametrize(
    ("keys", "severities"),
    [
        ("{version: '2.58.0'}", {"unchecked"}),
        ("{queue: theirs}", {"unchecked"}),
        ("{version: '2.58.0', namespace: Wrong}", {"error"}),
        ("{version: '2.58.0', namspace: a}", {"error"}),
    ],
)
def test_what_an_environment_may_hold_is_unchecked(write, capsys, keys, severities):
    path = write(
        "stacks/Pulumi.esc.yaml", f"environment: [platform/base]\nconfig:\n  {train(keys)}"
    )

    status, findings = checked(capsys, path)

    assert {finding["severity"] for finding in findings} == severities
    assert status == ("error" in severities)


def test_a_whole_stack_with_an_environment_says_that_it_was_not_read(write, capsys):
    status, findings = checked(
        capsys, write("stacks/Pulumi.esc.yaml", f"environment: [a/b]\n{BASE}")
    )

    assert status == 0
    assert ("unchecked", "environment") in {(f["severity"], f["object"]) for f in findings}


@pytest.mark.parametrize(
    "sides", [("HEAD^", "HEAD"), ("HEAD^", "."), ("HEAD^:stacks/", "HEAD:stacks/")]
)
def test_diff_shows_an_edit_of_a_base_under_each_stack_that_it_changes(write, capsys, sides):
    extending(write)
    extending(write, name="staging")
    extending(write, train("{version: '2.56.0'}"), name="pinned")
    commit()
    write("stacks/base.yaml", BASE.replace("2.58.0", "2.57.0"))
    commit()

    main(["diff", *sides, "--format=json"])

    stacks = json.loads(capsys.readouterr().out)["stacks"]
    assert {one["stack"]: one["level"] for one in stacks} == dict.fromkeys(
        ("dev", "staging"), "disruptive"
    )


@pytest.mark.parametrize("new", ["HEAD", "."])
@pytest.mark.parametrize("way", ["path", "link", "linked folder", "linked stack", "no project"])
def test_diff_prints_no_file_from_outside_the_repository(write, tmp_path, capsys, new, way):
    stack = extending(write)
    commit()
    secret = tmp_path / "secret.yaml"
    secret.write_text("config:\n  rayfleet:clusters: hunter2\n")
    stacks = tmp_path / "project/stacks"
    (stacks / "link.yaml").symlink_to(secret)
    (stacks / "folder").symlink_to(tmp_path)
    named = {"link": "link.yaml", "linked folder": "folder/secret.yaml"}
    extending(write, base=named.get(way, "../../secret.yaml"))
    if way == "linked stack":
        stack.unlink()
        stack.symlink_to(secret)
    if way == "no project":
        (tmp_path / "project/Pulumi.yaml").rename(tmp_path / "Pulumi.yaml")
    commit()

    main(["diff", "HEAD^", new])

    printed = "".join(capsys.readouterr())
    assert "hunter2" not in printed and "dev" in printed


def test_a_mounted_file_or_folder_is_read_from_beside_the_file_that_names_it(write):
    write("shared/conf/a.ini", "a")
    write("shared/conf/deep/b.py", "b")
    mounts = "{mounts: {/one: {file: conf/a.ini}, /all: {file: conf}}}"
    text = f"config:\n  rayfleet:extends: ../stacks/base.yaml\n  rayfleet:defaults: {mounts}"
    write("shared/mounts.yaml", text)

    spec = load_stack(extending(write, base="../shared/mounts.yaml")).spec

    mounted = spec.ray.clusters["train"].mounts
    assert (mounted["/one"].text, mounted["/all"].files) == ("a", {"a.ini": "a", "deep/b.py": "b"})


def test_the_cluster_named_star_serves_every_cluster(write):
    write("stacks/base.yaml", BASE.replace("    main:", '    "*":'))
    own = "rayfleet:clusters: {a: {nodePools: {gpu: {max: 8}}}, b: {existing: {context: b}}}"

    clusters = load_stack(extending(write, own, train("{cluster: a}"))).spec.clusters

    assert {n: (c.existing.context, c.node_pools["gpu"].max) for n, c in clusters.items()} == {
        "a": ("shared", 8),
        "b": ("b", 4),
    }
