"""Which files of a folder are uploaded."""

import io
import os
import subprocess
import zipfile

import pytest

from rayfleet.errors import InputError
from rayfleet.jobs import folder
from rayfleet.jobs.folder import read_folder

FILES = [
    *("train.py", "a.log", "keep.log", "data/x", "build/keep.log", "top", "with space.txt"),
    *("src/top", "src/a.log", "src/data", "src/b.ckpt", "src/deep/c.tmp", "src/deep/é.py"),
    *("notes.md", "src/out/a", "src/out/.keep"),
]
IGNORES = {
    ".gitignore": "\ufeff*.log\r\n!keep.log\r\ndata/\r\nbuild\r\n/top\r\n!\r\n*.ckpt \r\n\\\r\n",
    "src/.gitignore": "# tmp\n**/*.tmp\n!a.log\nout/*\n!out/.keep\n",
    ".git/info/exclude": "*.md\n",
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


@pytest.mark.parametrize("inside", ["", "src"])
def test_it_takes_the_files_that_git_would(tmp_path, inside):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    write(tmp_path, dict.fromkeys(FILES, "x") | IGNORES)
    command = ["git", "-c", "core.excludesFile=", "ls-files", "-zo", "--exclude-standard"]
    listed = subprocess.check_output(command, cwd=tmp_path / inside, text=True).split("\0")[:-1]

    assert sorted(read_folder(tmp_path / inside).sizes) == sorted(listed)
    assert 3 < len(listed) < len(FILES)


def test_a_folder_that_the_checkout_ignores_can_still_be_named(tmp_path):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "scratch/", "scratch/try.py": ""})

    assert list(read_folder(tmp_path / "scratch").sizes) == ["try.py"]


def test_environments_caches_and_what_is_no_file_stay_behind(tmp_path):
    names = ["run.sh", "env/pyvenv.cfg", "env/lib/a.py", "__pycache__/a.pyc", "big", "lib/a.py"]
    write(tmp_path, dict.fromkeys(names, "x") | {".rayignore": "big\n.rayignore"})
    (tmp_path / "run.sh").chmod(0o700)
    os.mkfifo(tmp_path / "pipe")
    for link, target in {"lib/up": "..", "broken": "nowhere", "linked.py": "lib/a.py"}.items():
        (tmp_path / link).symlink_to(target)
    first = read_folder(tmp_path).package()
    os.utime(tmp_path / "run.sh", (0, 0))

    entries = zipfile.ZipFile(io.BytesIO(first.data)).infolist()
    modes = {entry.filename: entry.external_attr >> 16 & 0o777 for entry in entries}
    assert modes == {"lib/a.py": 0o644, "linked.py": 0o644, "run.sh": 0o755}
    assert read_folder(tmp_path).package().uri == first.uri


def test_above_a_limit_it_names_what_is_large(tmp_path, monkeypatch):
    write(tmp_path, {"train.py": "x", "data/a": "", "data/b": ""})
    os.truncate(tmp_path / "data/a", 5 * 2**30)

    with pytest.raises(InputError, match=r"limit is 90.0 MiB. The largest: data/ \(5,120.0 MiB\)"):
        read_folder(tmp_path)
    monkeypatch.setattr(folder, "MOST_FILES", 2)
    with pytest.raises(InputError, match="more than 2 files, many in data/"):
        read_folder(tmp_path)
