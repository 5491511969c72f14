"""tests/e2e/test_admission.py puts the same rows to a real API server."""

import json
from importlib.resources import files

import pytest

from rayfleet.checks.faults.schema.formats import format_fix
from rayfleet.checks.faults.schema.relations import RELATIONS
from rayfleet.checks.model.schema import admission
from rayfleet.checks.subjects import object_subject
from tests.support.fault_table import (
    assert_fires_only_on_the_fault,
    deployment,
    obj,
    ray_cluster,
    subjects,
    volcano_job,
)
from tests.support.faults.admission import ADMISSION_FAULTS, job, plain, pod
from tests.support.rules import findings_in

STRUCTS = json.loads(files(admission.__package__).joinpath("table.json").read_bytes())["structs"]


def found(text, **traits):
    bodies = (subject.body.raw for subject in subjects(text))
    made = [object_subject(body, lambda _: None, **traits) for body in bodies]
    return [f"{f.rule} {f.path}" for f in findings_in(made, "schema/")]


@pytest.mark.parametrize("row", ADMISSION_FAULTS, ids=str)
def test_a_fault_is_reported_once_and_its_near_miss_passes(row):
    assert_fires_only_on_the_fault(row)
    assert len(found(row.bad)) <= 1
    assert found(row.good) == []


def test_the_tables_name_only_types_fields_and_formats_that_exist():
    assert {".".join(key) for key in RELATIONS} <= STRUCTS.keys()
    for package, types in admission._BY_PACKAGE.items():
        for name in " ".join(types).split():
            constraints = admission.constraints_of(package, name)
            assert constraints.keys() <= STRUCTS[f"{package}.{name}"]["fields"].keys(), name
            for one in constraints.values():
                for form in filter(None, map(one.get, ("format", "keys"))):
                    assert format_fix(form, "../\n")


def test_the_constraints_hold_in_every_kind_of_template():
    assert found(ray_cluster(spec="serviceAccountName: my_team")) == [
        "schema/invalid-value spec.workerGroupSpecs[0].template.spec.serviceAccountName"
    ]


def test_a_duration_has_gos_units():
    policy = "policies: [{event: PodFailed, action: AbortJob, timeout: %s}]"
    assert found(volcano_job(settings=policy % "1d")) == [
        "schema/invalid-value spec.policies[0].timeout"
    ]
    assert found(volcano_job(settings=policy % "1h30.5m")) == []


def test_only_a_crd_refuses_a_repeated_variable():
    assert found(deployment("env: [{name: A}, {name: A}]")) == []


@pytest.mark.parametrize("name", ["'${ACCOUNT}'", "'<account>'", "team-ACCOUNT_NAME"])
def test_what_a_script_fills_in_has_any_form(name):
    assert found(pod(f"serviceAccountName: {name}")) == []


def test_a_name_may_hold_a_word_that_a_script_replaces():
    account = obj("v1", "ServiceAccount", "team-V_ZONE")
    assert findings_in(subjects(account), "kubernetes/") == []


def test_a_relation_to_a_placeholder_is_not_judged():
    text = job("backoffLimitPerIndex: 1, completionMode: '${MODE}'")
    assert found(text, is_template=True) == []


def test_what_is_completed_elsewhere_may_lack_fields():
    assert found(plain("Service", "type: NodePort"), partial=True) == []
    claim = "storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}}"
    assert found(obj("monitoring.coreos.com/v1", "Prometheus", "a", f"spec: {{{claim}}}")) == []


def test_a_misspelt_field_is_not_also_missed():
    assert found(plain("Service", "port: [{port: 80}]")) == ["schema/unknown-field spec.port"]
