"""Finding programs, against stand-ins for conda, go and pulumi."""

import re
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest

from rayfleet import versions
from rayfleet.sandbox.errors import SandboxError
from rayfleet.sandbox.programs import cache, catalogue, go
from rayfleet.sandbox.programs.catalogue import PROVIDER
from rayfleet.sandbox.programs.locate import program_path

CREATE = 'mkdir -p "$5/bin"; touch "$5/bin/helm" "$5/bin/pulumi"'
BUILD = '[ "$1" = list ] || { mkdir -p bin; touch bin/provider bin/kwok; }'
GO = "go version go1.26.1 linux/amd64"


def calls(program):
    path = program.with_name(f"{program.name}.calls")
    return path.read_text().splitlines() if path.exists() else []


def test_a_fitting_program_on_path_is_used(stand_in):
    helm = stand_in("helm", version="v3.19.0+g3d8990f")
    assert program_path("helm") == helm


@pytest.mark.parametrize("found", ["v2.17.0", "v5.0.0", "no number"])
def test_another_version_is_installed_once_and_nothing_is_compiled(stand_in, tmp_path, found):
    stand_in("helm", version=found)
    conda, compiler = stand_in("conda", CREATE), stand_in("go", version=GO)
    assert program_path("helm").is_relative_to(tmp_path / "cache")
    assert program_path("helm").exists()
    (call,) = calls(conda)
    assert call.endswith("--override-channels --channel conda-forge kubernetes-helm=4.2")
    assert calls(compiler) == []


def test_a_program_deleted_from_the_cache_comes_back(stand_in):
    stand_in("micromamba", CREATE)
    program_path("helm").unlink()
    assert program_path("helm").exists()


def test_a_failed_install_says_why_and_is_tried_again(stand_in):
    stand_in("micromamba", f"{CREATE}; echo no route; exit 1")
    with pytest.raises(SandboxError, match=r"(?s)could not install kubernetes-helm.*no route"):
        program_path("helm")
    conda = stand_in("micromamba", CREATE)
    program_path("helm")
    assert len(calls(conda)) == 2


def test_an_old_go_and_no_conda(stand_in):
    stand_in("go", version="go version go1.21.0 linux/amd64")
    with pytest.raises(SandboxError, match=r"go \(from 1.26, below 2\).*install micromamba"):
        program_path("kwok")


def test_an_unknown_program():
    with pytest.raises(SandboxError, match="'hlem' is not one of the known programs"):
        program_path("hlem")


def test_an_unwritable_cache(stand_in, tmp_path):
    stand_in("micromamba", CREATE)
    (tmp_path / "cache").touch()
    with pytest.raises(SandboxError, match="Set RAYFLEET_CACHE_DIR"):
        program_path("helm")


def test_an_interrupted_build_ends_go_and_resumes(stand_in, tmp_path, monkeypatch, capsys):
    pid_file = tmp_path / "compiler.pid"

    def interrupt_at_progress(message):
        if " after " in message and pid_file.exists():
            raise KeyboardInterrupt

    compiler = stand_in("go", BUILD, GO)
    program_path(PROVIDER)
    hang = f"sleep 60 & echo $! > {pid_file}.new; mv {pid_file}.new {pid_file}; wait"
    stand_in("go", f'{BUILD}; [ "$1" = list ] || {{ touch bin/half; {hang}; }}', GO)
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_PROGRESS_SECONDS", 0.05)
        patch.setattr(go, "announce", interrupt_at_progress)
        with pytest.raises(KeyboardInterrupt):
            program_path("kwok")
    pid = int(pid_file.read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE

    stand_in("go", BUILD, GO)
    capsys.readouterr()
    assert program_path(PROVIDER).exists()
    assert not program_path("kwok").with_name("half").exists()
    assert [call.split()[0] for call in calls(compiler)].count("build") == 3
    told = capsys.readouterr().err
    assert told.index("about 2 minutes") < told.index("compiling")


def test_the_published_plugin_is_preferred(stand_in, monkeypatch):
    monkeypatch.delenv("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION")
    install = f'd="$PULUMI_HOME/plugins/$3-$4-v$5"; mkdir -p "$d"; touch "$d/{PROVIDER}"'
    pulumi, compiler = stand_in("pulumi", install, "v3.200.0"), stand_in("go", BUILD, GO)
    assert program_path(PROVIDER).name == program_path(PROVIDER).name == PROVIDER
    sdk = version("pulumi-kubernetes")
    assert calls(pulumi) == [f"plugin install resource kubernetes {sdk} --exact"]
    assert calls(compiler) == []


@pytest.mark.parametrize(("disabled", "downloads"), [("true", 0), ("1", 0), ("false", 1)])
def test_the_plugin_is_built_where_it_cannot_be_had(stand_in, monkeypatch, disabled, downloads):
    monkeypatch.setenv("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", disabled)
    pulumi = stand_in("pulumi", "exit 1", "v3.200.0")
    stand_in("go", BUILD, GO)
    assert program_path(PROVIDER).name == program_path(PROVIDER).name == "provider"
    assert len(calls(pulumi)) == downloads


@pytest.mark.parametrize(
    ("module", "requirement", "pinned"),
    [
        ("kuberay", "github.com/ray-project/kuberay/ray-operator", versions.KUBERAY_CHART.version),
        ("kuberay", "sigs.k8s.io/kwok", versions.KWOK.pinned),
        ("volcano", "volcano.sh/volcano", versions.VOLCANO_CHART.version),
        ("pulumi", "github.com/pulumi/pulumi/pkg/v3", versions.CURRENT_PULUMI),
        ("volcano-agent", "volcano.sh/volcano", versions.VOLCANO_CHART.version),
        ("kueue", "sigs.k8s.io/kueue", versions.KUEUE_CHART.version),
        ("karpenter", "sigs.k8s.io/karpenter", versions.KARPENTER_CHART.version),
        ("karpenter", "github.com/aws/karpenter-provider-aws", versions.KARPENTER_CHART.version),
        ("karmada", "github.com/karmada-io/karmada", versions.KARMADA_MODULE_VERSION),
    ],
)
def test_go_modules_agree_with_the_pinned_versions(module, requirement, pinned):
    text = (Path(catalogue.__file__).with_name(module) / "go.mod").read_text()
    assert re.findall(rf"\s{re.escape(requirement)} v(\S+)", text) == [pinned]


@pytest.mark.parametrize("module", catalogue.GO_MODULES, ids=lambda module: module.name)
def test_the_pinned_go_builds_every_module(module):
    text = (Path(catalogue.__file__).with_name(module.name) / "go.mod").read_text()
    assert re.findall(r"^go (\d+\.\d+)(?:\.\d+)?$", text, re.MULTILINE) == [versions.GO.pinned]
