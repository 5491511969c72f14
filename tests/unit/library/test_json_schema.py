import pytest
import yaml
from jsonschema import Draft7Validator

from tests.support.json_schema import is_part_of_a_stack, schema, schema_errors
from tests.support.stacks import ROOT, config_of, data

STACKS = [
    path
    for folder in ("stacks", "tests/stacks", "examples", "components/rayfleet/scaffold")
    for pattern in ("Pulumi.*.yaml", "base.yaml")
    for path in sorted((ROOT / folder).rglob(pattern))
]


def ray(cluster):
    return {"ray": {"clusters": {"a": {"version": "2.58.0"} | data(cluster)}}}


def test_it_is_a_valid_schema():
    Draft7Validator.check_schema(schema())


@pytest.mark.parametrize("path", STACKS, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_stack_file_of_ours_is_valid(path):
    assert schema_errors(yaml.safe_load(path.read_text())) == []


@pytest.mark.parametrize(
    "sections",
    [
        ray("{qos: offline, topology: soft}"),
        ray("{qos: {mode: online, level: LC}}"),
        ray("{head: {cpu: 0.5, memory: 2Gi}, env: {A: b, C: {fromConfig: c}}}"),
        {"secrets": "c: {secure: v1:abc}"},
        {"volcano": "queues: {a: {deserved: {gpu: 2, memory: 1Ti}}}"},
    ],
)
def test_it_takes_the_short_forms(sections):
    assert schema_errors({"config": config_of(**sections) | {"aws:region": "x"}}) == []


@pytest.mark.parametrize(
    "sections",
    [
        {"volcan": {}},
        ray("{worker: {}}"),
        ray("{version: 2.5}"),
        ray("{qos: sometimes}"),
        {"secrets": "c: plain"},
        {"clusters": "main: {existing: {context: a}, nodePools: {a: {max: 0}}}"},
    ],
)
def test_it_refuses_mistakes(sections):
    assert schema_errors({"config": config_of(**sections)})


def test_editors_are_offered_instance_types_and_regions():
    models = schema()["definitions"]

    assert "p5.48xlarge" in models["NodePoolSpec"]["properties"]["instanceType"]["examples"]
    assert "us-east-1" in models["EksSpec"]["properties"]["region"]["examples"]


def test_an_excerpt_with_a_wrong_key_is_no_part_of_a_stack():
    assert is_part_of_a_stack({"nodePools": {"a": {"instanceType": "m7i.large", "max": 1}}})
    assert not is_part_of_a_stack({"nodePools": {"a": {"type": "m7i.large", "max": 1}}})
