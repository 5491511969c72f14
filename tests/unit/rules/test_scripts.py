"""The model of a shell script, against bash itself."""

import shutil
import subprocess

import pytest

from rayfleet.checks.model.scripts import UNKNOWN, Command, commands_of

ENV = {"GIVEN": "a b", "JSON": '{"a": 1}'}


def arguments(script):
    commands = commands_of(Command(["bash", "-c", script], ENV), lambda _: None)
    return [one.words[1:] for one in commands if one.words[0] == "show"]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    "script",
    [
        "show $GIVEN \"$GIVEN\" '$GIVEN' \\$GIVEN",
        'show "$JSON" --x=${GIVEN} ${NONE:-4} ${GIVEN:-4}',
        "A=1; export B=$A$A C='x y'\nshow $B \"$C\"",
        "A=1; A=2 true; show $A",
        "show a \\\n  b # c 'd\nshow e;show f&&show g",
        "show a 2>&1 </dev/null b",
        "cat >/dev/null <<'END'\nshow it's\nEND\nshow a",
        "LINE='show -n 2'; $LINE x",
        'show "it\'s" a#b \'say "x"\'',
        "if true; then show a; fi; (show b); { show c; }",
    ],
)
def test_the_words_are_those_that_bash_passes(script):
    program = f"show() {{ printf '%s\\t' \"$@\"; echo; }}\n{script}"
    ran = subprocess.run(
        ["bash", "-c", program], env=ENV, capture_output=True, text=True, check=True
    )

    assert arguments(script) == [line.split("\t")[:-1] for line in ran.stdout.splitlines()]


@pytest.mark.parametrize(
    "script",
    [
        "A=$(nproc); show $A",
        "A=1; if test -f a; then A=2; fi; show $A",
        "A=1; [ -f a ] && A=2; show $A",
        "A=1; for A in 2 3; do true; done; show $A",
        "A=1; A+=2; show $A",
        "source a; show ${A:-1}",
        "show $((1 + 2))",
        "case $B in a) A=1;; *) A=2;; esac; show $A",
        "f() { A=1; }; show $A",
    ],
)
def test_a_value_that_only_the_run_decides_is_unknown(script):
    assert arguments(script) == [[UNKNOWN]]


def test_variables_that_double_themselves_stay_small():
    (words,) = arguments("A=aa; " + "A=$A$A; " * 200 + "show $A")

    assert len(words[0]) <= 50_000
