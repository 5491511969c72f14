"""Every way of naming the two sides finds the same stack files, from any working directory."""

import shutil
import subprocess

import pytest

from tests.support.edits import edited, write
from tests.support.stacks import ROOT, config_of

BASE = config_of(ray={"clusters": {"train": {"version": "2.58.0", "workers": {"cpu": {}}}}})
RESTARTING = edited(BASE, ray={"clusters": {"train": {"env": {"MODE": "fast"}}}})
FILE = "stacks/Pulumi.prod.yaml"
# The working directory, and the arguments. {repo} is the checkout. Beside it, {out} holds `copy`
# and `clone`, which are as committed, `link` to its stacks, and `now`, which is as edited.
CALLS = [
    *((".", f"HEAD {new}") for new in (".", "stacks", "stacks/", "./stacks/", "docs/../stacks")),
    *((".", f"HEAD {new}") for new in (FILE, "{repo}", "{repo}/stacks", "{repo}/" + FILE)),
    *((".", f"HEAD {{out}}/{new}") for new in ("link", "link/Pulumi.prod.yaml", "now")),
    *((".", f"HEAD {{out}}/now/{new}") for new in ("stacks", FILE)),
    *((".", f"HEAD:{old} stacks") for old in ("stacks", "stacks/", "./stacks", FILE)),
    *((".", f"HEAD:{old} .") for old in ("", ".", "stacks", FILE)),
    (".", f"HEAD:stacks {FILE}"),
    *((".", f"{{out}}/copy {new}") for new in (".", "stacks", FILE, "{repo}/" + FILE)),
    *((".", f"{{out}}/copy/stacks {new}") for new in (".", "stacks", FILE)),
    *((".", f"{{out}}/clone/{FILE} {new}") for new in (".", "stacks")),
    *((".", f"HEAD {new} --path {FILE}") for new in (".", "stacks")),
    (".", "HEAD stacks --path Pulumi.prod.yaml"),
    (".", "HEAD . --path {repo}/" + FILE),
    (".", "{out}/copy . --path {repo}/" + FILE),
    *(("stacks", f"HEAD {new}") for new in (".", "..", "Pulumi.prod.yaml", "../stacks")),
    ("stacks", f"HEAD:{FILE} ."),
    ("stacks", "HEAD:./Pulumi.prod.yaml {repo}/" + FILE),
    ("stacks", "HEAD . --path Pulumi.prod.yaml"),
    *(("docs", f"HEAD {new}") for new in ("..", "../stacks", f"../{FILE}")),
    ("docs", f"HEAD .. --path ../{FILE}"),
    *(("{out}", f"HEAD {{repo}}/{new}") for new in ("", "stacks", FILE)),
    ("{out}", f"HEAD:{FILE} {{repo}}/{FILE}"),
    *(("{out}/clone", f"HEAD {{repo}}/{new}") for new in ("", "stacks", FILE)),
]


@pytest.fixture
def outside(commit, tmp_path, tmp_path_factory):
    commit(prod=BASE, dev=BASE)
    (tmp_path / "docs").mkdir()
    out = tmp_path_factory.mktemp("outside")
    shutil.copytree(tmp_path / "stacks", out / "copy" / "stacks")
    shutil.copytree(tmp_path / "stacks", out / "now" / "stacks")
    subprocess.run(["git", "clone", "--quiet", tmp_path, out / "clone"], check=True)
    (out / "link").symlink_to(tmp_path / "stacks")
    return out


@pytest.mark.parametrize(("folder", "call"), CALLS)
def test_each_call_finds_the_edit_and_nothing_else(
    outside, stacks, tmp_path, monkeypatch, folder, call
):
    folder, *arguments = (w.format(repo=tmp_path, out=outside) for w in (folder, *call.split()))
    monkeypatch.chdir(folder)

    status, clean = stacks(*arguments, "--fail-on", "caution")
    assert status == 0
    assert {stack["status"] for stack in clean.values()} <= {"unchanged"}

    for project in (tmp_path, outside / "now"):
        write(project / FILE, RESTARTING)
    found = stacks(*arguments)[1]
    assert {name: [i["effect"] for i in stack["impacts"]] for name, stack in found.items()} == {
        "prod": ["restarts-ray-cluster"]
    }


def test_a_clean_folder_reports_nothing(commit, run):
    commit(local=(ROOT / "tests/edits/diff-folder/Pulumi.local.yaml").read_text())

    for sides in (("HEAD", "stacks/"), ("stacks/", "HEAD"), ("HEAD:stacks", "HEAD")):
        assert run(*sides, "--fail-on", "data-loss") == (0, "No stack file differs.\n", "")


def test_a_folder_limits_the_revision_to_itself(commit, stacks, tmp_path):
    commit(prod=BASE)
    write(tmp_path / "lab" / "Pulumi.prod.yaml", RESTARTING)

    assert {name: one["status"] for name, one in stacks("HEAD", "lab")[1].items()} == {
        "prod": "new"
    }


def test_an_untracked_stack_is_new_and_an_ignored_one_is_not(commit, stacks, tmp_path):
    commit(prod=BASE)
    (tmp_path / ".gitignore").write_text("Pulumi.mine.yaml\n")
    for name in ("mine", "next"):
        write(tmp_path / "stacks" / f"Pulumi.{name}.yaml", BASE)

    assert list(stacks("HEAD", "stacks")[1]) == ["next"]


@pytest.mark.parametrize("path", ["Pulumi.prod.yaml", "stacks/Pulumi.prod.yml", f"infra/{FILE}"])
def test_a_moved_stack_file_is_the_same_stack(commit, stacks, tmp_path, path):
    commit(prod=BASE)
    (tmp_path / FILE).unlink()
    write(tmp_path / path, RESTARTING)

    assert [one["status"] for one in stacks("HEAD", ".")[1].values()] == ["changed"]
