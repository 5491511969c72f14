"""`rayfleet diff` on files, folders and a real git repository."""

import datetime
import re

import pytest

from rayfleet.checks.model.aws import support
from tests.support.edits import edited
from tests.support.stacks import ROOT, config_of

TRAIN = {"version": "2.58.0", "workers": {"gpu": {"pool": "gpu", "gpu": 1, "replicas": 8}}}
BASE = config_of(volcano={}, ray={"clusters": {"train": TRAIN}})
RESTARTING = edited(BASE, ray={"clusters": {"train": {"env": {"MODE": "fast"}}}})
INVALID = edited(BASE, ray={"clusters": {"train": {"versoin": "1"}}})
SAMPLE = r"<!-- sample -->\n(.*?)\n<!-- end of sample -->"


def pool_of(size):
    return edited(BASE, clusters={"main": {"nodePools": {"gpu": {"max": size}}}})


@pytest.mark.parametrize(("level", "status"), [(None, 0), ("data-loss", 0), ("disruptive", 1)])
def test_a_disruptive_change_fails_only_when_asked_to(run, files, level, status):
    result = run(*files(BASE, RESTARTING), *(["--fail-on", level] if level else []))

    assert result[0] == status
    assert "RayCluster/default/train on main: restarts this Ray cluster" in result[1]


def test_another_spelling_of_the_same_file_is_no_change(run, files):
    old, new = files(BASE, BASE)
    new.write_bytes(b"\xef\xbb\xbf---\r\n# Note\r\n" + old.read_bytes().replace(b"\n", b"\r\n"))

    assert run(old, new, "--format", "markdown", "--fail-on", "caution")[:2] == (
        0,
        "<!-- rayfleet-diff: prod -->\n### 🟢 Stack `prod`: no change\n",
    )


def test_a_smaller_pool_rechecks_an_untouched_workload_and_a_larger_one_fixes_it(stacks, files):
    large, small = files(BASE, pool_of(1))

    (status, shrunk), (status_back, grown) = stacks(large, small), stacks(small, large)

    assert (status, status_back) == (1, 0)
    (new,), (fixed,) = shrunk["prod"]["findings"]["new"], grown["prod"]["findings"]["fixed"]
    assert new == fixed
    assert (new["object"], new["severity"]) == ("RayCluster/default/train", "error")


def test_a_waived_finding_is_not_called_fixed_and_a_standing_error_still_fails(stacks, files):
    broken = pool_of(1)
    status, same = stacks(*files(broken, broken))
    (finding,) = same["prod"]["findings"]["standing"]
    waiver = {"rule": finding["rule"], "object": finding["object"], "reason": "Nodes are coming."}

    findings = stacks(*files(broken, edited(broken, waivers={"soon": waiver})))[1]["prod"][
        "findings"
    ]

    assert status == 1
    assert findings["fixed"] == []
    assert [one["fix"] for one in findings["waived"]] == ["Waived: Nodes are coming."]


def test_an_invalid_side_is_reported_and_its_impact_is_never_a_pass(run, files):
    valid, invalid = files(BASE, INVALID)

    status, output, _ = run(valid, invalid)
    assert (status, "Did you mean 'version'?" in output) == (1, True)
    status, output, _ = run(invalid, valid)
    assert (status, "impact unknown" in output) == (0, True)
    assert run(invalid, valid, "--fail-on", "data-loss")[0] == 1


def test_a_spec_error_does_not_repeat_a_secret(run, files):
    leaking = edited(BASE, ray={"clusters": {"train": {"env": {"DB_PASSWORD": 918273645}}}})

    status, output, _ = run(*files(BASE, leaking))

    assert (status, "got [secret]" in output, "918273645" in output) == (1, True, False)


def test_revisions_give_each_stack_that_is_new_changed_or_deleted(commit, stacks, run, tmp_path):
    commit(prod=BASE, same=BASE, old=BASE, other="config: {app:size: 1}")
    commit(prod=RESTARTING, old=None, fresh=BASE, other="config: {app:size: 2}")

    status, found = stacks("HEAD~1", "HEAD")
    run("HEAD~1", "HEAD", "--format", "markdown", "--output-dir", tmp_path / "out")

    assert status == 0
    statuses = {name: stack["status"] for name, stack in found.items()}
    assert statuses == {"fresh": "new", "old": "deleted", "prod": "changed"}
    assert found["old"]["disruptive"]
    for name in statuses:
        comment = (tmp_path / "out" / f"{name}.md").read_text()
        assert comment.startswith(f"<!-- rayfleet-diff: {name} -->\n")


def test_broken_yaml_fails_with_a_report_and_its_repair_passes(commit, run):
    commit(prod=BASE)
    commit(prod="config:\n  rayfleet:clusters: [")
    commit(prod=BASE)

    status, output, errors = run("HEAD~2", "HEAD~1")

    assert (status, "not valid YAML" in output, "not valid YAML" in errors) == (2, True, True)
    assert run("HEAD~1", "HEAD")[0] == 0


def test_a_teams_own_stack_is_rechecked_when_only_its_platform_changes(commit, stacks):
    team = {"queues": ["lab"], "members": {"groups": ["lab"]}}
    platform = config_of(ray={}, volcano={"queues": {"lab": {}}}, teams={"lab": team})
    own = config_of(
        clusters={"main": {"existing": {"stack": "prod", "team": "lab"}}},
        ray={"clusters": {"train": TRAIN}},
    )
    commit(prod=platform, lab=own)
    commit(prod=edited(platform, volcano={"queues": {"lab": {"capability": {"gpu": 2}}}}))

    status, found = stacks("HEAD~1", "HEAD")

    assert status == 1
    assert {f["object"] for f in found["lab"]["findings"]["new"]} == {"RayCluster/lab/train"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.yaml", "HEAD"], "neither a file nor a git revision"),
        (["", "HEAD"], "neither a file nor a git revision"),
        (["HEAD", "HEAD", "--path", "stacks/Pulumi.typo.yaml"], "Check the path"),
        (["HEAD", "HEAD", "--events", "events.jsonl"], "one stack"),
        (["HEAD", "stacks/Pulumi.prod.yaml", "--events", "stacks/Pulumi.prod.yaml"], "--event-log"),
        (["HEAD", "HEAD", "--max-chars", "10"], "no room for warnings"),
        (["HEAD", "HEAD", "--output-dir", "stacks/Pulumi.prod.yaml"], "another --output-dir"),
    ],
)
def test_a_wrong_call_says_what_to_do(commit, run, arguments, message):
    commit(prod=BASE)

    status, output, errors = run(*arguments)

    assert (status, output) == (2, "")
    assert message in errors


def test_a_preview_that_was_cut_short_fails(run, files, tmp_path):
    events = tmp_path / "events.jsonl"
    events.write_text('{"sequence": 0, "preludeEvent": {}}\n{"sequence": 1, "resourcePre')

    status, output, _ = run(*files(BASE, BASE), "--events", events)

    assert (status, "The events end before the preview did" in output) == (1, True)


def test_the_sample_in_the_manual_is_what_the_command_prints(run, files, monkeypatch):
    """The README's excerpt too. On a failure, paste the output between the page's two marks."""
    monkeypatch.setattr(support, "today", lambda: datetime.date(2026, 12, 1))
    page = (ROOT / "docs" / "diff.md").read_text()
    lines = re.search(r"```diff\n(.*?)```", page, re.S)[1].splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")

    output = run(*files(old, new), "--format", "markdown")[1]

    assert re.search(SAMPLE, page, re.S)[1] == output, output
    excerpt = re.search(SAMPLE, (ROOT / "README.md").read_text(), re.S)
    assert set(excerpt[1].splitlines() if excerpt else ()) <= set(output.splitlines())
