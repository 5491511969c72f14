"""The rules on pods, on the kinds of other operators."""

import pytest

from rayfleet.checks.templates import OTHER_TEMPLATES
from tests.support.rules import as_yaml, findings_in, subjects_for

NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "a"},
    "status": {"allocatable": {"cpu": 8, "memory": "32Gi", "nvidia.com/gpu": 1, "pods": 110}},
}


def holding(kind, path, container):
    name = "tensorflow" if kind.endswith("TFJob") else "pytorch"
    body = {"spec": {"containers": [{"name": name, "image": "a:1"} | container]}}
    for step in reversed(path.split(".")):
        body = {"Worker" if step == "*" else step: body}
    group, _, name = kind.rpartition("/")
    return {"apiVersion": f"{group}/v1", "kind": name, "metadata": {"name": "a"}} | body


@pytest.mark.parametrize(
    ("container", "rules"),
    [
        ({"resources": {"limits": {"nvidia.com/gpu": 1}}}, []),
        ({"resources": {"limits": {"nvidia.com/gpu": 2}}}, ["fit/pod-larger-than-any-node"]),
        ({"resources": {"limits": {"memory": "8 GB"}}}, ["schema/bad-quantity"]),
        ({"volumeMounts": [{"name": "a", "mountPath": "/a"}]}, ["kubernetes/mount-without-volume"]),
    ],
)
@pytest.mark.parametrize("kind", [kind for kind in OTHER_TEMPLATES if "volcano" not in kind])
def test_a_pods_fault_is_found_in_every_kind(kind, container, rules):
    text = "---\n".join(map(as_yaml, (NODE, holding(kind, OTHER_TEMPLATES[kind][-1], container))))

    findings = findings_in(subjects_for(text))

    assert [finding.rule for finding in findings if finding.severity == "error"] == rules
