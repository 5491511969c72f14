"""`check` and the real engine read the same config from a stack file."""

import json
import os
import re

import pytest

from rayfleet.cli.main import main
from rayfleet.errors import InputError
from rayfleet.finding import Severity
from rayfleet.load.stack import stack_document
from rayfleet.sandbox.programs.locate import program_path
from tests.support.misplaced import MISTAKES
from tests.support.pulumi_cli import PulumiProject
from tests.support.sandbox import apply, get_json, kubectl
from tests.support.stacks import ROOT
from tests.support.yaml_texts import YamlTexts

EDITS = ROOT / "tests" / "edits"
VALUES_PER_RUN = 1500
DUMP = """
import json, pathlib
from rayfleet.load.pulumi_config import current_document

pathlib.Path("config.json").write_text(json.dumps(current_document().data["config"]))
"""


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    environment = {name: value for name, value in os.environ.items() if "PULUMI" not in name} | {
        "PATH": f"{program_path('pulumi').parent}{os.pathsep}{os.environ['PATH']}",
        "PULUMI_HOME": str(folder / "home"),
        "PULUMI_BACKEND_URL": f"file://{folder}",
        "PULUMI_CONFIG_PASSPHRASE": "test",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }
    return PulumiProject(folder, environment, program=DUMP)


def save(project, text):
    """With the salt in the first document. Without one, Pulumi would rewrite the file."""
    salt = re.search(r"^encryptionsalt: .*\n", project.stack_file.read_text("utf-8"), re.M)[0]
    project.stack_file.write_text(f"{salt}{text}\n", "utf-8")


def in_the_program(engine, text):
    save(engine, text)
    engine.run("preview")
    return json.loads((engine.folder / "infra" / "config.json").read_text())


def assert_same_config(engine, text):
    ours = stack_document(f"{text}\n", "Pulumi.test.yaml").data["config"]
    theirs = in_the_program(engine, text)

    # As JSON text, since 1 == 1.0 == True.
    differences = {
        key: (ours[key], theirs.get(key))
        for key in ours
        if json.dumps(ours[key], sort_keys=True) != json.dumps(theirs.get(key), sort_keys=True)
    }
    assert differences == {}
    assert ours.keys() == theirs.keys()


def refusal_of(entry):
    try:
        findings = stack_document(f"config:\n{entry}\n", "Pulumi.test.yaml").findings
    except InputError as error:
        return re.sub(r"^\S+ ", "", str(error))
    return next((f.message for f in findings if f.severity is Severity.ERROR), None)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 20))]
)
def test_random_values_are_read_or_refused_alike(engine, seed):
    texts = YamlTexts(seed)
    entries = [f"  test:k{n}:\n    v:{texts.value(4)}" for n in range(VALUES_PER_RUN)]
    entries += (f"  test:top{n}: {texts.number()}" for n in range(100))
    refusals = {entry: refusal_of(entry) for entry in entries}
    accepted = [entry for entry in entries if not refusals[entry]]

    assert len(accepted) > 0.7 * len(entries)
    assert_same_config(engine, "\n".join(["config:", *accepted]))
    one_of_each = {refusal: entry for entry, refusal in refusals.items() if refusal}
    assert len(one_of_each) >= 5
    for refusal, entry in one_of_each.items():
        save(engine, f"config:\n{entry}")
        with engine.start("config") as process:
            process.communicate()
        # Later engines have learnt to read these, and the program then lets them through.
        assert process.returncode or "whole number" in refusal, f"{refusal}\n{entry}"


@pytest.mark.parametrize("case", ["whole-floats", "null-section", "null-switch"])
def test_the_reported_files_are_read_alike(engine, case):
    assert_same_config(engine, (EDITS / case / "Pulumi.t.yaml").read_text("utf-8"))


def test_keys_and_sections_in_their_other_spellings_are_read_alike(engine):
    assert_same_config(
        engine,
        "base: &base {rayfleet:volcano: {}}\n"
        "config:\n"
        "  <<: *base\n"
        "  rayfleet:config:monitoring: {}\n"
        """  rayfleet:ray: '{"clusters": {"a": {"head": {"cpu": 1.0}}}}'\n"""
        '  rayfleet:storage: ""',
    )


def test_a_key_with_no_prefix_still_deploys_in_a_project_named_rayfleet(engine):
    save(engine, "config:\n  volcano: {queues: {a: {}}}")
    engine.run("preview")
    found = json.loads((engine.folder / "infra" / "config.json").read_text())
    assert found == {"rayfleet:volcano": {"queues": {"a": {}}}}


def test_a_bare_up_refuses_a_misplaced_section_and_deletes_nothing(sandbox, tmp_path, capsys):
    project = PulumiProject(tmp_path, sandbox.environment(), stack="misplaced")
    # Under the name `rayfleet`, Pulumi itself would add the prefix to a key that has none.
    settings = tmp_path / "Pulumi.yaml"
    project.run("stack", "rm", "--yes")
    settings.write_text(settings.read_text().replace("name: rayfleet", "name: platform"))
    project.run("stack", "init")
    good = (EDITS / "section-outside-config" / "old.yaml").read_text()
    # The sandbox is shared, so its scheduler keeps its configuration.
    good = good.replace(", manageConfig: true", "").replace("ce: research,", "ce: misplaced,")
    good = good.replace(", deadlineSeconds: 8", "")
    foreign = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "not-ours"}}
    foreign["metadata"]["namespace"] = "misplaced"

    def uids():
        kinds = "rayclusters,rayjobs,jobs.batch.volcano.sh,configmaps"
        found = get_json(sandbox, kinds, "--namespace=misplaced")
        return {o["metadata"]["name"]: o["metadata"]["uid"] for o in found}

    save(project, good)
    try:
        project.up()
        apply(sandbox, foreign)
        before = uids()
        assert {"train2", "rj", "vj", "not-ours"} <= before.keys()
        for name in ("outside config", "no prefix", "jobs dedented", "---"):
            mistake, complaint = MISTAKES[name]
            save(project, mistake(good))
            assert main(["check", str(project.stack_file)]) != 0
            output = project.up(succeeds=False)

            assert complaint in "".join(capsys.readouterr())
            assert complaint in output
            assert "Traceback" not in output
            assert before.items() <= uids().items()
    finally:
        save(project, good)
        project.destroy()
    assert kubectl(sandbox, "get", "namespace/misplaced", check=False).returncode


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.long
def test_the_program_refuses_every_misplaced_section(engine, name):
    mistake, complaint = MISTAKES[name]
    engine.write_program((ROOT / "infra" / "__main__.py").read_text())
    try:
        save(engine, mistake((EDITS / "section-outside-config" / "old.yaml").read_text()))
        output = engine.up(succeeds=False)
    finally:
        engine.write_program(DUMP)

    # The engine itself refuses a duplicate key, and `environment` on a file backend.
    assert any(words in output for words in (complaint, "already defined", "support environments"))
    assert "Traceback" not in output
