"""Comments, as GitHub's own Markdown parser reads them."""

import json
import re
from dataclasses import replace
from html import unescape

import pytest
from cmarkgfm import Options, github_flavored_markdown_to_html
from hypothesis import given, settings
from hypothesis import strategies as st

from rayfleet.finding import Finding, Severity
from rayfleet.report import markdown
from rayfleet.report.diff.compare import ShownChange, ShownField, StackDiff
from rayfleet.report.diff.findings import FindingChanges
from rayfleet.report.diff.formats.comment import COMMENT_LIMIT, as_markdown
from rayfleet.report.diff.formats.data import as_json
from rayfleet.report.diff.formats.text import as_text
from rayfleet.report.diff.impact import Effect, impact
from rayfleet.report.diff.mermaid import MOST_BOXES, Link, flowchart
from rayfleet.report.diff.preview import Preview, Step, Violation
from tests.support.edits import diff_of, edited
from tests.support.stacks import config_of

HOSTILE = [
    "a|b \\| c\\",
    "```\n# heading\n```",
    "</details><img src=x onerror=alert(1)><!--",
    "[click](https://example.com) ![x](y) www.example.com me@example.com",
    "@octocat #12 :smile: $x$ *a* __b__ ~~c~~ &lt;",
    '"] --> x["y\n%%{init: {}}%% end; click n0 href direction TB',
    "\x1b[2J\r\u202e\ud800 1. - > <!-- rayfleet-diff: prod -->",
]
BOX = r'\["[A-Za-z0-9 ./,;#-]*(<br>[A-Za-z ]+)?"\]'
MERMAID_LINE = re.compile(
    rf"flowchart LR|subgraph c\d+{BOX}|direction LR|end|(n\d+|more){BOX}(:::\w+)?"
    r"|n\d+ --> n\d+|classDef \w+ [a-z0-9:#,]+"
)


def html(source):
    return github_flavored_markdown_to_html(source, Options.CMARK_OPT_UNSAFE)


def tags(source):
    return re.findall(r"</?[\w!]+", html(source))


def saying(word, count=1):
    """A comparison with `word` wherever text from outside can stand."""
    words = [f"{word}{index or ''}" for index in range(count)]
    findings = [Finding("ray/rule", Severity.WARNING, w, w, w, w) for w in words]
    preview = Preview(
        [Step("update", w, w, (w,)) for w in words],
        [Violation(word, word, True, w, w) for w in words],
        [word],
    )
    return StackDiff(
        word,
        word,
        word,
        "changed",
        [
            *(impact(Effect.RESTARTS_RAY_CLUSTER, w, word, w) for w in words),
            *(impact(Effect.NO_EFFECT, w, word, w) for w in words),
        ],
        [Link(word, w, "workload") for w in words],
        findings=FindingChanges(findings, findings),
        changes=[ShownChange(w, w, "update", [ShownField(w, f"{w}\n", w)]) for w in words],
        preview=preview,
    )


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_name_makes_no_markup(name):
    comment = as_markdown(saying(name))

    assert tags(comment) == tags(as_markdown(saying("plain")))
    assert re.fullmatch(r"<!-- rayfleet-diff: [\w.-]+ -->", comment.partition("\n")[0])
    prose = re.sub(r"<code.*?</code>", "", html(comment), flags=re.DOTALL)
    assert not re.search(r"@\w|#\d|:smile:", prose)


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_name_is_no_syntax_in_the_picture_and_no_control_in_a_terminal(name):
    diff = saying(name)

    lines = [line.strip() for line in flowchart(diff.impacts, diff.links).split("\n")]
    assert [line for line in lines if not MERMAID_LINE.fullmatch(line)] == []
    assert [line for line in lines if "direction " in line] == ["direction LR"]
    assert as_text(diff).replace("\n", "").isprintable()


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.text("aw1 .:/|\\`*_[]()<>&#@!~$-+=;\n", min_size=1, max_size=12))
def test_text_reads_back_as_it_was_written(value):
    written = markdown.visible(value).strip()
    for write in (markdown.text, markdown.code):
        cell = html(markdown.table(["h"], [[write(value)]])).partition("<td>")[2]
        item = html(f"- {write(value)}").partition("<li>")[2]
        for content in (cell.partition("</td>")[0], item.partition("</li>")[0]):
            assert unescape(re.sub("</?code>|\u200b", "", content)) == written


def test_the_picture_keeps_the_gravest_boxes_and_counts_the_rest():
    diff = saying("w", 100)

    picture = flowchart(diff.impacts, [])

    assert picture.count(":::disruptive") == MOST_BOXES
    assert f"and {100 - MOST_BOXES} more" in picture


@pytest.mark.parametrize("count", [60, 110, 150, 400])
def test_a_comment_keeps_within_the_limit_and_names_every_warning(count):
    diff = saying("é-workload-with-a-long-name-", count)

    comment = as_markdown(diff)

    assert len(comment.encode()) <= COMMENT_LIMIT
    prose = re.sub(r"<details>.*?</details>|```.*?```", "", comment, flags=re.DOTALL)
    for section in prose.split("####"):
        assert all(f"name-{index}" in section for index in range(1, count))
    assert comment.count("<details>") == comment.count("</details>")


def test_fields_are_dropped_before_anything_else():
    diff = saying("w" * 30, 20)
    whole = as_markdown(diff)

    shorter = as_markdown(diff, len(whole.encode()))

    assert shorter.partition("<summary>Fields")[0] == whole.partition("<summary>Fields")[0]
    assert re.search(r"\.\.\. and \d+ more objects", shorter)


@pytest.mark.parametrize("limit", [2000, COMMENT_LIMIT])
def test_where_even_the_names_do_not_fit_every_kind_of_warning_is_counted(limit):
    diff = saying("w" * 120, 300)
    diff = replace(diff, impacts=[*diff.impacts, impact(Effect.DELETES_DATA, "store last", "")])

    comment = as_markdown(diff, limit)

    assert len(comment.encode()) <= limit
    for words in ("**restarts this Ray cluster** (300)", "`ray/rule` (300)", "Detail is left"):
        assert words in comment
    assert "**deletes data** (1): `store last`" in comment


JOB = {"version": "2.58.0", "entrypoint": "python a.py"}
HIDDEN = "q7Zk3vR9pLm2"
KNOWN_FORMAT = "hf_" + HIDDEN * 3
PLACES = {
    "variable": {"env": {"DB_PASSWORD": HIDDEN}},
    "known format": {"env": {"MODEL": KNOWN_FORMAT}},
    "url": {"env": {"DATABASE": f"postgres://me:{HIDDEN}@db/x"}},
    "flag": {"entrypoint": f"python a.py --api-key {HIDDEN}"},
    "assignment": {"entrypoint": f"WANDB_API_KEY={HIDDEN} python a.py"},
    "login": {"entrypoint": f"wandb login {HIDDEN * 3} && python a.py"},
    "header": {"entrypoint": f"curl -H 'Authorization: Bearer {HIDDEN}' x"},
    "runtime env": {"runtimeEnv": {"envVars": {"HF_TOKEN": HIDDEN}}},
    "reused": {"env": {"A_SECRET": HIDDEN, "COPY": HIDDEN}},
    "patch": {"patch": {"metadata": {"annotations": {"clientSecret": HIDDEN}}}},
}


def reports(diff):
    return as_text(diff) + as_markdown(diff) + as_json([diff])


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_in_a_stack_file_is_masked_on_either_side(place):
    clean = config_of(ray={"jobs": {"job": JOB}})
    leaking = edited(clean, ray={"jobs": {"job": PLACES[place]}})

    for diff in (diff_of(clean, leaking), diff_of(leaking, clean)):
        assert HIDDEN not in reports(diff)
        assert "[secret]" in as_markdown(diff)


def test_chart_values_are_masked_and_ordinary_values_are_not():
    values = {"auth": {"adminPassword": HIDDEN}, "args": ["--token", HIDDEN], "maxTokens": "4096"}
    diff = diff_of(config_of(ray={}), config_of(ray={"operator": {"values": values}}))

    fields = json.loads(as_json([diff]))["stacks"][0]["changes"][0]["fields"]
    assert {field["path"]: field["new"] for field in fields} == {
        "values.args": ["--token", "[secret]"],
        "values.auth.adminPassword": "[secret]",
        "values.maxTokens": "4096",
    }


def test_a_changed_secret_is_reported_without_its_ciphertext():
    ray = {"jobs": {"job": JOB | {"env": {"HUB": {"fromConfig": "hub"}}}}}
    old, new = (config_of(ray=ray, secrets={"hub": {"secure": f"v1:{HIDDEN}{n}"}}) for n in "ab")

    text = reports(diff_of(old, new))

    assert '+ stringData.hub: "[secret]"' in text
    assert HIDDEN not in text


@pytest.mark.parametrize("shared", [0, 8, 12, 13, 14, 20, 500])
def test_a_long_value_is_cut_where_its_two_sides_are_alike(shared):
    before, after = ["--flag=same"] * shared, ["--flag=also"] * 50
    sides = ([*before, f"--group={group}", *after] for group in ("staff", "newcomers"))
    change = ShownChange("main", "Deployment/a", "update", [ShownField("args", *sides)])

    lines = as_markdown(replace(saying("a"), changes=[change])).splitlines()

    (old,), (new,) = ([line for line in lines if line.startswith(f"{s} args")] for s in "-+")
    assert "--group=staff" in old and "--group=newcomers" in new
    assert max(len(old), len(new)) <= 240
