"""Files of the project as mounts, through the command line."""

import pytest
import yaml

from rayfleet.cli.main import main
from tests.support.settings import cluster_with
from tests.support.stacks import stack_text


def project(folder, mounts, files):
    folder.mkdir(exist_ok=True)
    (folder / "Pulumi.yaml").write_text("name: rayfleet\nruntime: python\n")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    path = folder / "Pulumi.dev.yaml"
    path.write_text(stack_text(**cluster_with(f"mounts: {{{mounts}}}")))
    return str(path)


def mounted(output):
    maps = (one for one in yaml.safe_load_all(output) if one["kind"] == "ConfigMap")
    return [one["data"] for one in maps if one["metadata"]["name"].startswith("a-raycluster-")]


def test_a_file_and_a_folder_arrive_as_saved(tmp_path, capsys):
    files = {"app.ini": b"a=1\r\nb=$(HOME)\r\n", "code/main.py": "é\n".encode(), "code/empty": b""}
    stack = project(tmp_path, "/etc/app.ini: {file: app.ini}, /code: {file: code}", files)

    assert main(["render", stack]) == 0
    assert mounted(capsys.readouterr().out) == [
        {"app.ini": "a=1\r\nb=$(HOME)\r\n"},
        {"empty": "", "main.py": "é\n"},
    ]


def test_diff_says_that_an_edit_of_the_file_alone_restarts_the_cluster(tmp_path, capsys):
    for side in ("old", "new"):
        project(tmp_path / side, "/f: {file: f}", {"f": side.encode()})

    main(["diff", str(tmp_path / "old"), str(tmp_path / "new")])

    assert "Every pod is replaced" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("../outside", "project"),
        ("link", "project"),
        ("missing", "missing"),
        ("binary", "UTF-8"),
        ("large", "1,000,000 bytes"),
    ],
)
def test_a_file_that_cannot_be_mounted_is_refused(tmp_path, capsys, path, words):
    (tmp_path / "outside").write_text("not for the pods")
    files = {"binary": b"\x89PNG\r\n", "large": b"a" * 1_000_001}
    stack = project(tmp_path / "project", f"/f: {{file: {path}}}", files)
    (tmp_path / "project" / "link").symlink_to(tmp_path / "outside")

    assert main(["render", stack]) != 0
    said = "".join(capsys.readouterr())
    assert words in said
    assert "not for the pods" not in said
