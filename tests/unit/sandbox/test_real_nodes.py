import io
import json
import os
import sys
import tarfile
from fractions import Fraction

import pytest

from rayfleet.cli.main import main
from rayfleet.errors import InputError
from rayfleet.load.stack import load_stack
from rayfleet.sandbox.errors import SandboxError
from rayfleet.sandbox.images.archive import BuiltImage, build_images, write_archive
from rayfleet.sandbox.images.catalogue import find_image, full_name
from rayfleet.sandbox.images.layers import Files, packed
from rayfleet.sandbox.plan import CONTEXT, REAL_CONTEXT, check_plan, plan_for
from rayfleet.sandbox.real import charts
from rayfleet.sandbox.real.config import node_files
from rayfleet.sandbox.real.plan import plan_with_images
from rayfleet.spec.stack import parse_stack
from rayfleet.versions import KUBERAY_CHART, VOLCANO_CHART
from tests.support.stacks import ROOT, loaded

LOCAL_REAL = ROOT / "stacks" / "Pulumi.local-real.yaml"
POOL = {"instanceType": "m7i.xlarge", "max": 1}
NOT_OURS = {"operator": {"install": False}}


def clusters(**pool):
    return {"main": {"existing": {"context": REAL_CONTEXT}, "nodePools": {"a": POOL | pool}}}


def test_the_shipped_stack_gets_real_nodes_its_images_and_the_sandboxs_operators():
    plan = plan_with_images(load_stack(LOCAL_REAL))[REAL_CONTEXT]

    assert (plan.real, plan.operators) == (True, True)
    assert plan.images == ["rayproject/ray:2.61.0-py312", "rayproject/ray:2.61.0-py312-cu128"]


def test_a_stack_that_installs_the_operators_gets_none_from_the_sandbox():
    stack = parse_stack({"clusters": clusters(), "ray": {}, "volcano": {}})

    assert not plan_for(stack)[REAL_CONTEXT].operators


def test_one_of_several_clusters_is_simulated_whatever_its_name():
    other = {"other": {"existing": {"context": CONTEXT}}}

    assert not plan_for(parse_stack({"clusters": clusters() | other}))[REAL_CONTEXT].real


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"clusters": clusters(max=5)}, "add up to 5 nodes; the sandbox runs 1 to 4 real ones"),
        ({"clusters": clusters(colocation={})}, "are VMs. Add a pool without colocation"),
        ({"clusters": clusters(), "ray": {}, "volcano": NOT_OURS}, "the same `install`"),
    ],
)
def test_stacks_that_real_nodes_cannot_serve(sections, message):
    with pytest.raises(InputError, match=message):
        check_plan(plan_for(parse_stack(sections)))


def test_an_image_that_cannot_be_built_is_named_before_the_start(capsys):
    job = {"version": "2.61.0", "entrypoint": "true", "image": "registry.example.com/mine:1"}
    plan = plan_with_images(loaded(clusters=clusters(), ray={"jobs": {"a": job}}))

    assert plan[REAL_CONTEXT].images == []
    assert "cannot build registry.example.com/mine:1" in capsys.readouterr().err
    with pytest.raises(SandboxError, match="cannot build the image mine:1"):
        build_images(["mine:1"])


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it asks for Linux first")
def test_without_root_it_says_so_before_it_writes_anything(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)

    assert main(["sandbox", "up", "--stack", str(LOCAL_REAL)]) != 0
    assert "Real nodes need root" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["path"]


def test_the_kubelet_reserves_what_whole_cores_and_kibibytes_have_over_the_pools_size():
    size = {"cpu": Fraction("2.25"), "memory": Fraction(10**9 + 1), "pods": Fraction(20)}
    files = node_files(0, size)
    reserved = json.loads(files["etc/kubernetes/kubelet.json"])["kubeReserved"]
    kibibytes = int(files["overrides/proc/meminfo"].split()[1])

    assert (files["overrides/sys/devices/system/cpu/online"], reserved["cpu"]) == ("0-2\n", "750m")
    assert kibibytes * 1024 - int(reserved["memory"]) == 10**9 + 1


def write_chart(folder, name, version):
    (folder / name).mkdir(parents=True)
    (folder / name / "Chart.yaml").write_text(json.dumps({"name": name, "version": version}))


def test_charts_are_found_by_name_and_version_and_only_together(tmp_path, capsys):
    write_chart(tmp_path / "a-old", VOLCANO_CHART.name, "1.0.0")
    write_chart(tmp_path / "b/installer/helm/chart", VOLCANO_CHART.name, VOLCANO_CHART.version)
    assert charts.find(tmp_path) is None
    assert "kuberay-operator 1.7.0 is not available" in capsys.readouterr().err

    write_chart(tmp_path, KUBERAY_CHART.name, KUBERAY_CHART.version)
    found = charts.find(tmp_path)

    assert json.loads(found[VOLCANO_CHART]["Chart.yaml"])["version"] == VOLCANO_CHART.version


@pytest.mark.parametrize(
    ("name", "full"),
    [
        ("redis:7", "docker.io/library/redis:7"),
        ("valkey/valkey:9", "docker.io/valkey/valkey:9"),
        ("quay.io/a/b:1", "quay.io/a/b:1"),
        ("localhost/a:1", "localhost/a:1"),
        ("mirror:5000/a:1", "mirror:5000/a:1"),
    ],
)
def test_an_image_is_named_as_containerd_names_it(name, full):
    assert full_name(name) == full


@pytest.mark.parametrize(
    ("tag", "python"), [("2.58.0", "3.10"), ("2.58.0-py313-cu128-aarch64", "3.13")]
)
def test_a_ray_images_tag_gives_both_versions(tag, python):
    interpreter, packages, _ = find_image(f"rayproject/ray:{tag}").layers

    assert interpreter.version == python
    assert packages.requirements[0].endswith("]==2.58.0")


def test_an_archive_holds_a_shared_layer_once_with_its_modes():
    layer = packed(Files({"/run.sh": "#!/bin/sh\n", "/note": "text", "/tmp/": ""}))
    images = {name: BuiltImage((layer,), name.encode()) for name in ("a:1", "b:1")}
    write_archive(images, output := io.BytesIO())

    with tarfile.open(fileobj=io.BytesIO(output.getvalue())) as archive:
        first, second = json.load(archive.extractfile("manifest.json"))
        assert first["Layers"] == second["Layers"]
        assert archive.getnames().count(first["Layers"][0]) == 1
        assert archive.extractfile(second["Config"]).read() == b"b:1"
        with tarfile.open(fileobj=archive.extractfile(first["Layers"][0])) as files:
            modes = {entry.name: entry.mode for entry in files}
    assert modes == {"run.sh": 0o755, "note": 0o644, "tmp": 0o1777}
