"""Our labels and sizes of instance types, against the table in Karpenter's manual."""

import re

import pytest

from rayfleet.render.bundle import Hardware
from rayfleet.render.karpenter.shapes import type_allocatable
from rayfleet.spec.instance_types import instance_type, is_known_type
from rayfleet.spec.karpenter_types import TYPE_LABELS, families, type_labels
from rayfleet.spec.quantity import GPU, parse_quantity
from tests.support.stacks import UPSTREAM

PAGE = UPSTREAM / "karpenter-provider-aws/website/content/en/docs/reference/instance-types.md"
RESOURCES = ("cpu", "memory", "pods", GPU)


@pytest.mark.skipif(
    not PAGE.exists(), reason="needs a checkout of karpenter-provider-aws in ../src"
)
def test_every_type_of_a_known_family_has_karpenters_labels_and_allocatable():
    compared = 0
    for section in PAGE.read_text().split("\n### `")[1:]:
        name = section.partition("`")[0]
        assert is_known_type(name) == (name.partition(".")[0] in families()), name
        if is_known_type(name):
            theirs = dict(re.findall(r"^ \|([^|]+)\|([^|]*)\|$", section, re.M))
            machine = instance_type(name)
            assert type_labels(machine) == {k: theirs[k] for k in TYPE_LABELS & theirs.keys()}
            ours = type_allocatable(machine, Hardware()).cautious
            for key in RESOURCES:
                assert ours.get(key, 0) == parse_quantity(theirs.get(key, "0")), (name, key)
            compared += 1
    assert compared > 1000
