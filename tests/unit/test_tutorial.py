"""The tutorial's edits of the local stack give the output that it quotes."""

import re

from rayfleet.cli.main import main
from tests.support.stacks import ROOT

LOCAL = ROOT / "stacks" / "Pulumi.local.yaml"


def test_each_edit_gives_the_quoted_output(tmp_path, capsys):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    steps = re.findall(r"[Cc]hange `(.*?)` to `(.*?)`.*?```text\n(.*?)```", page, re.S)
    edited, text = tmp_path / LOCAL.name, LOCAL.read_text()
    assert len(steps) == 3

    for old, new, quoted in steps:
        assert text.count(old) == 1
        text = text.replace(old, new)
        edited.write_text(text)
        is_refused = quoted.startswith("error")
        assert main(["check", str(edited)]) == is_refused
        if not is_refused:
            assert main(["diff", str(LOCAL), str(edited)]) == 0
        assert quoted in capsys.readouterr().out
