"""`rayfleet check` on a repository, with the real Helm and kubectl's Kustomize."""

import os

import pytest

from rayfleet.sandbox.programs.locate import program_paths
from tests.support.repositories import CHART, OVERLAY, found_in, write_files


@pytest.fixture(autouse=True)
def with_the_programs(tmp_path, monkeypatch):
    folders = (str(path.parent) for path in program_paths(["helm", "kubectl"]).values())
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    monkeypatch.chdir(tmp_path)


def errors(capsys):
    return [f for f in found_in(capsys, ".") if f["severity"] == "error"]


def test_a_chart_is_judged_as_helm_renders_it(capsys):
    write_files(CHART)

    assert [(f["file"], f["rule"]) for f in errors(capsys)] == [
        ("chart/templates/web.yaml", "schema/bad-quantity")
    ]


def test_a_value_that_a_charts_defaults_leave_empty_is_no_error(capsys):
    claim = (
        "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}\nspec:\n"
        '  accessModes: {{ list "ReadWriteOnce" | toYaml | nindent 2 }}\n'
        "  resources:\n    requests:\n      storage: {{ .Values.size }}\n"
    )
    write_files(CHART | {"chart/templates/web.yaml": claim})

    assert found_in(capsys, ".") == []


def test_a_chart_whose_dependency_is_elsewhere_is_unchecked(capsys):
    needs = "dependencies: [{name: db, version: 1.0.0, repository: 'https://a.invalid'}]\n"
    write_files(CHART | {"chart/Chart.yaml": CHART["chart/Chart.yaml"] + needs})

    (finding,) = found_in(capsys, ".")

    assert finding["rule"] == "input/not-rendered" and "missing in charts/" in finding["message"]


def test_an_overlay_is_judged_as_built_and_findings_point_at_its_files(capsys):
    write_files(OVERLAY)

    found = {f["rule"]: (f["object"], f["file"], f["line"]) for f in errors(capsys)}

    assert found.keys() == {"schema/unknown-field", "kubernetes/request-above-limit"}
    assert found["schema/unknown-field"] == ("Deployment/prod-web", "prod/image.yaml", 10)
    assert found["kubernetes/request-above-limit"][1] == "base/web.yaml"
