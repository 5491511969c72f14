import codecs

import pytest

from rayfleet.cli.main import main
from rayfleet.errors import InputError
from rayfleet.load.pulumi_config import with_dates_as_written
from rayfleet.load.stack import load_stack
from tests.support.stacks import ROOT

LOCAL = ROOT / "stacks" / "Pulumi.local.yaml"
ANCHORED = """\
config:
  rayfleet:clusters:
    main:
      existing: {context: no}
      nodePools:
        a: &pool {instanceType: m7i.xlarge, max: 2}
        b: {<<: *pool, max: 3}
"""


def saved(tmp_path, content):
    path = tmp_path / "Pulumi.test.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"---\n{text}\n---\n# nothing\n".encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["bom", "utf-16", "crlf", "empty documents", "no last newline"],
)
def test_an_ordinary_file_reads_like_a_clean_one(tmp_path, save):
    assert load_stack(saved(tmp_path, save(LOCAL.read_text()))).spec == load_stack(LOCAL).spec


def test_anchors_merge_and_no_is_text_as_for_pulumi(tmp_path):
    cluster = load_stack(saved(tmp_path, ANCHORED)).spec.clusters["main"]

    assert [pool.max for pool in cluster.node_pools.values()] == [2, 3]
    assert cluster.existing.context == "no"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "not a stack file"),
        ("- a\n", "not a stack file"),
        ("config:\n\ta: 1\n", ":2: not valid YAML"),
        (ANCHORED + "---\nconfig: {}\n", ":9: a stack file holds one YAML document"),
        (b"config: {a: caf\xe9}\n", ":1: not valid utf-8"),
    ],
)
def test_unreadable_input_is_refused_with_its_cause(tmp_path, content, complaint):
    with pytest.raises(InputError, match=complaint):
        load_stack(saved(tmp_path, content))


def test_render_exits_by_the_kind_of_failure(tmp_path, capsys):
    assert main(["render", str(tmp_path / "absent.yaml")]) == 2
    assert main(["render", str(LOCAL), "--cluster", "locl"]) == 2
    assert main(["render", str(saved(tmp_path, ANCHORED.replace("max: 3", "mx: 3")))]) == 1

    printed = capsys.readouterr()
    assert printed.out == ""
    assert "Did you mean 'local'?" in printed.err
    assert "Pulumi.test.yaml:7" in printed.err


def test_an_unquoted_date_stays_as_written_and_other_values_are_pulumis():
    from_pulumi = {"env": {"DAY": "2026-01-02 00:00:00 +0000 UTC", "MODE": "overridden"}}
    written = {"env": {"DAY": "2026-01-02", "MODE": "fast"}}

    assert with_dates_as_written(from_pulumi, written) == {
        "env": {"DAY": "2026-01-02", "MODE": "overridden"}
    }
