"""`rayfleet check` on folders, with neither Helm nor Kustomize installed."""

import json
from pathlib import Path

import pytest
import yaml

from rayfleet.cli.main import main
from tests.support.repositories import CHART, OVERLAY, found_in, write_files
from tests.support.rules import as_yaml, ray_cluster
from tests.support.stacks import ROOT

VALID = sorted((ROOT / "tests" / "valid").iterdir())
SIZED = {"resources": {"limits": {"cpu": 2, "memory": "8Gi"}}}
CLEAN = as_yaml(ray_cluster(container=SIZED))
MISSPELT = CLEAN.replace("spec:\n", "spec:\n  rayVerson: x\n", 1)
UNKNOWN_FIELD = ("error", "schema/unknown-field")


@pytest.fixture(autouse=True)
def with_no_programs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")


def rules(findings, *severities):
    return sorted((f["severity"], f["rule"]) for f in findings if f["severity"] in severities)


@pytest.mark.parametrize("case", VALID, ids=lambda case: case.name)
def test_a_valid_file_gets_no_error_and_not_the_finding_that_it_once_got(case, capsys):
    named = yaml.safe_load((case / "case.yaml").read_text())["rule"]

    findings = found_in(capsys, *case.glob("ok*"))

    assert rules(findings, "error") == []
    assert not [finding for finding in findings if finding["rule"] in named]


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ("apiVersion: [", ("error", "input/unreadable")),
        ("apiVersion: v1\n\0", ("error", "input/unreadable")),
        ("config:\n  rayfleet:extends: gone.yaml", ("error", "input/unreadable")),
        ("{{- if .a }}\napiVersion: v1\n{{- end }}", ("unchecked", "input/not-rendered")),
        ("apiVersion: v1\n{% for a in b %}\nkind: A", ("unchecked", "input/not-rendered")),
        ("apiVersion: a.b/v1\nkind: A\nkind: B", ("warning", "input/duplicate-key")),
    ],
)
def test_an_unreadable_file_is_a_finding_in_a_folder_and_refused_by_name(text, finding, capsys):
    write_files({"a.yaml": text, "b.yaml": MISSPELT})

    found = {(f["file"], f["severity"], f["rule"]) for f in found_in(capsys, ".")}

    assert {("a.yaml", *finding), ("b.yaml", *UNKNOWN_FIELD)} <= found
    assert main(["check", "a.yaml"]) == 2


@pytest.mark.parametrize(
    "value",
    [
        "$CPUS",
        "${CPUS}",
        "${var.cpus}",
        "${cpus:=2}",
        "{{ cpus }}",
        "{{.Values.a}}",
        "<cpus>",
        "CPUS",
    ],
)
def test_a_placeholder_is_unknown_and_the_rest_is_judged(value, capsys):
    write_files({"a.yaml": MISSPELT.replace("cpu: 2", f"cpu: {value}")})

    findings = found_in(capsys, "a.yaml")

    assert rules(findings, "error", "warning") == [UNKNOWN_FIELD]
    assert [f["path"][-10:] for f in findings if f["rule"] == "input/placeholder"] == ["limits.cpu"]


def test_a_shells_variable_hides_no_fault(capsys):
    case = ROOT / "tests/cases/rayjob-entrypoint-chains-commands/bad.yaml"
    job = next(o for o in yaml.safe_load_all(case.read_text()) if o["kind"] == "RayJob")
    write_files({"a.yaml": as_yaml(job)})
    before = rules(found_in(capsys, "."), "error", "warning")
    job["spec"]["entrypoint"] += " ${HOME}"
    write_files({"a.yaml": as_yaml(job)})

    assert rules(found_in(capsys, "."), "error", "warning") == before != []


def test_folders_are_judged_apart_unless_they_are_named_together(capsys):
    ok = ROOT / "tests/valid/queue-from-unrelated-folder/ok"
    over = [("error", "fit/exceeds-queue-capability")]

    assert rules(found_in(capsys, ok), "error") == []
    for arguments in (
        [ok, "--together"],
        [ok / "laptop", ok / "prod"],
        [ok / "laptop/queue.yaml", ok / "prod/job.yaml"],
        [ok / "laptop/queue.yaml", ok],
    ):
        assert rules(found_in(capsys, *arguments), "error") == over


def test_files_that_define_the_same_object_are_alternatives(capsys):
    ok = ROOT / "tests/valid/queue-from-unrelated-folder/ok"
    job = (ok / "prod/job.yaml").read_text()
    write_files({"a.yaml": job, "b.yaml": job.replace("3", "2")})
    write_files({"queue.yaml": (ok / "laptop/queue.yaml").read_text()})

    findings = [f for f in found_in(capsys, ".") if f["severity"] != "unchecked"]

    assert [(f["file"], f["rule"]) for f in findings] == [
        ("a.yaml", "fit/exceeds-queue-capability")
    ]


def test_without_the_programs_a_chart_and_an_overlay_are_unchecked(capsys):
    write_files(CHART | OVERLAY)

    findings = found_in(capsys, ".")

    unrendered = {f["file"]: f["message"] for f in findings if f["rule"] == "input/not-rendered"}
    assert unrendered.keys() == {"chart/Chart.yaml", "prod/kustomization.yaml"}
    assert "helm is not installed" in unrendered["chart/Chart.yaml"]
    assert [f["file"] for f in findings if f["severity"] == "error"] == ["prod/image.yaml"]


def test_a_patch_that_no_kustomization_names_is_known_by_its_directive(capsys):
    write_files(
        {"drop.yaml": "{$patch: delete, apiVersion: batch/v1, kind: Job, metadata: {name: a}}"}
    )

    assert rules(found_in(capsys, "."), "error") == []


def test_a_remote_base_is_not_fetched(capsys):
    write_files({"kustomization.yaml": "resources: ['https://me:hunter2@a.invalid/b?ref=c']"})

    (finding,) = found_in(capsys, ".")

    assert finding["message"].endswith("It needs a.invalid/b.")


def test_text_is_grouped_with_errors_first_and_counted(capsys):
    duplicate = "apiVersion: a.b/v1\nkind: A\nkind: B"
    write_files({"a.yaml": duplicate, "b/c.yaml": MISSPELT, "d/e.yaml": MISSPELT})

    main(["check", "."])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    main(["check", ".", "--errors-only"])
    errors = capsys.readouterr().out

    assert [line[0].partition(":")[0] for line in lines[:4] if line] == [
        "b/c.yaml",
        "d/e.yaml",
        "a.yaml",
    ]
    assert lines.index(["2", *UNKNOWN_FIELD]) < lines.index(["1", "warning", "input/duplicate-key"])
    assert "duplicate-key" not in errors and "2 errors, 1 warning" in errors


def test_a_baseline_leaves_out_what_was_there_wherever_its_lines_move(capsys, monkeypatch):
    write_files({"app/a.yaml": MISSPELT})
    assert main(["check", ".", "--write-baseline", "known.json"]) == 0
    write_files(
        {"app/a.yaml": f"# moved\n{MISSPELT}", ".rayfleet-check.yaml": "baseline: known.json"}
    )
    monkeypatch.chdir("app")
    assert main(["check", "."]) == 0
    assert "1 in the baseline" in capsys.readouterr().out

    write_files({"b.yaml": MISSPELT})
    assert [f["file"] for f in found_in(capsys, ".") if f["severity"] == "error"] == ["b.yaml"]
    assert main(["check", ".", "--baseline", "a.yaml"]) == 2


def test_the_config_file_is_found_and_has_excludes_and_waivers_by_path(capsys):
    waivers = {
        "lab": {"rule": "schema/unknown-field", "path": "lab/", "reason": "Newer."},
        "broken": {"rule": "input/unreadable", "path": "*.bad.yaml", "reason": "A fixture."},
    }
    config = {"exclude": ["old/"], "settings": {"waivers": waivers}}
    write_files(dict.fromkeys(("old/a.yaml", "lab/deep/a.yaml", "prod/a.yaml"), MISSPELT))
    write_files({"a.bad.yaml": "apiVersion: [", ".rayfleet-check.yaml": json.dumps(config)})

    findings = found_in(capsys, Path.cwd())

    flagged = [f["file"] for f in findings if f["severity"] != "unchecked"]
    assert flagged == [str(Path.cwd() / "prod/a.yaml")]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("exclude: old", "as a list"),
        ("exclude: []\nbasline: a", "Did you mean 'baseline'?"),
        ("settings: {waivers: {a: {rule: schema/wrong-type, reason: b}}}", "or a path"),
    ],
)
def test_a_mistake_in_the_config_file(config, words, capsys):
    write_files({".rayfleet-check.yaml": config})

    assert main(["check", "."]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_finding_inside_serve_config_has_its_own_line(newline, capsys):
    text = (ROOT / "tests/valid/warning-serve-keys-on-old-ray/ok.yaml").read_text()
    text = text.replace("max_replicas", "max_replica")
    Path("a.yaml").write_text(text, newline=newline)

    (finding,) = (f for f in found_in(capsys, "a.yaml") if "max_replica" in f["path"])

    assert text.splitlines()[finding["line"] - 1].strip() == "max_replica: 4"


def test_a_finding_that_depends_on_an_operators_version_says_which(capsys):
    write_files({"a.yaml": MISSPELT})

    (finding,) = (f for f in found_in(capsys, ".") if f["severity"] == "error")

    assert finding["message"].endswith("(As of KubeRay 1.7.0.)")
