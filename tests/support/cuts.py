"""Ways to cut an `up` short at a chosen step, on the real engine.

A signal cannot be timed to a step. So the program holds the later resources back, and dies once
the earlier ones are done. The engine then stops as it does after Ctrl-C, with nothing deleted.
"""

import json
import subprocess
from contextlib import contextmanager
from functools import cache
from itertools import chain

from tests.support.sandbox import eventually, kubectl

_REFUSAL = "cut short by a test"
_PROGRAM = """
import asyncio, os, pulumi, rayfleet
from fnmatch import fnmatchcase

done, never = [], asyncio.get_event_loop().create_future()

def cut(args):
    key = f"{{args.type_}}::{{args.name}}"
    if any(fnmatchcase(key, pattern) for pattern in {done!r}):
        done.append(args.resource)
    elif any(fnmatchcase(key, pattern) for pattern in {held!r}):
        return pulumi.ResourceTransformationResult(args.props | {{"held": never}}, args.opts)

pulumi.runtime.register_stack_transformation(cut)
rayfleet.deploy()
assert done
asyncio.get_event_loop().call_later(180, os._exit, 1)
pulumi.Output.all(*(resource.urn for resource in done)).apply(lambda _: os._exit(77))
"""


def _cut(project, done, held):
    """Both are patterns of `type::name`."""
    whole = (project.folder / "infra" / "__main__.py").read_text()
    project.write_program(_PROGRAM.format(done=done, held=held))
    try:
        assert "exit code: 77" in project.up(succeeds=False)
    finally:
        project.write_program(whole)


def after_the_revisions(project):
    """The jobs' Revisions have the edit, and no workload has."""
    _cut(project, ["*rayfleet:Revision::*"], ["kubernetes:ray.io/*", "kubernetes:batch.*"])


def steps_by_depth(project):
    """The URNs that an `up` would change. Those in a group wait for some in the one before."""
    steps = json.loads(project.run("preview", "--json", "--show-sames", stderr=subprocess.PIPE))
    steps = [step for step in steps["steps"] if step["op"] != "refresh"]
    states = [step["newState"] for step in steps if "newState" in step]
    needs = {s["urn"]: [*s.get("dependencies", ()), s.get("parent")] for s in states}
    changed = {
        step["urn"]
        for step in steps
        if step["op"] not in ("same", "delete") and step.get("newState", {}).get("custom")
    }

    @cache
    def depth(urn):
        return (urn in changed) + max(map(depth, needs.get(urn, ())), default=0)

    depths = sorted(set(map(depth, changed)))
    return [sorted(urn for urn in changed if depth(urn) == one) for one in depths]


def after_depth(project, depth):
    """False if the edit has no step beyond that, apart from its deletions."""
    groups = [
        [urn.split("::", 2)[2].rpartition("$")[2] for urn in group]
        for group in steps_by_depth(project)
    ]
    _cut(project, [*chain(*groups[:depth])], [*chain(*groups[depth:])])
    return depth < len(groups)


def inside_replacements(project, sandbox, namespace, *where):
    """The old workloads are deleted, and the API server refuses the new ones."""
    with _refusing_workloads(sandbox, namespace, where):
        assert _REFUSAL in project.up(succeeds=False)
    deleted = [r["urn"] for r in project.state()["resources"] if r.get("pendingReplacement")]
    print(*deleted, sep="\n")
    assert deleted


@contextmanager
def _refusing_workloads(sandbox, namespace, where):
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": namespace}}
    rule = {
        "apiGroups": ["ray.io", "batch.volcano.sh", ""],
        "apiVersions": ["*"],
        "operations": ["CREATE"],
        "resources": ["rayclusters", "rayjobs", "rayservices", "jobs", "configmaps"],
    }
    ours = f"request.namespace == '{namespace}' && !has(object.metadata.ownerReferences)"
    # A cluster that starts beside its predecessor would fail before anything is deleted.
    ours += " && !object.metadata.name.startsWith('beside')"
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": f"!({ours})", "message": _REFUSAL}],
    }
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    items = [
        head | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    ]
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})

    def is_refused():
        probe = ("create", "configmap", "probe", f"--namespace={namespace}", "--dry-run=server")
        return _REFUSAL in kubectl(sandbox, *where, *probe, check=False).stderr

    kubectl(sandbox, *where, "create", "--filename=-", stdin=listed)
    try:
        eventually(is_refused)
        yield
    finally:
        kubectl(sandbox, *where, "delete", "--filename=-", stdin=listed)
        eventually(lambda: not is_refused())
