"""Makes a sandbox refuse a create of an object that exists, as provider 4.29 and later do.

The sandbox's provider creates with a server-side apply, which takes such an object over. Each
resource has a field manager of its own. So an admission policy can tell a takeover: an update that
brings a new manager of Pulumi's, and rayfleet's label with it.
"""

import json
from contextlib import contextmanager

from tests.support.sandbox import eventually, kubectl

REFUSAL = "already exists, and a current provider would not create it"

_NAME = "strict-creates"
_MANAGERS = "{}.metadata.?managedFields.orValue([]).map(entry, entry.manager)"
_TAKES_OVER = (
    f"{_MANAGERS.format('object')}.exists(manager, manager.startsWith('pulumi-kubernetes')"
    f" && !(manager in {_MANAGERS.format('oldObject')}))"
)
# Patch resources set no such label, except that of the queue `default`.
_IS_OURS = (
    "object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'rayfleet'"
    " && !(request.kind.kind == 'Queue' && request.name == 'default')"
)
_EVERYTHING = {key: ["*"] for key in ("apiGroups", "apiVersions", "resources")}
_API = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": _NAME}}
_POLICY = [
    _API
    | {
        "kind": "ValidatingAdmissionPolicy",
        "spec": {
            "matchConstraints": {"resourceRules": [_EVERYTHING | {"operations": ["UPDATE"]}]},
            "matchConditions": [{"name": "for-real", "expression": "!request.dryRun"}],
            "validations": [
                {"expression": f"!({_IS_OURS} && {_TAKES_OVER})", "message": f"It {REFUSAL}."}
            ],
        },
    },
    _API
    | {
        "kind": "ValidatingAdmissionPolicyBinding",
        "spec": {"policyName": _NAME, "validationActions": ["Deny"]},
    },
]
_PROBE = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {
        "name": _NAME,
        "namespace": "default",
        "labels": {"app.kubernetes.io/managed-by": "rayfleet"},
    },
}


@contextmanager
def refusing_takeovers(sandbox, contexts=("rayfleet-sandbox",)):
    def run(context, verb, objects, *flags, check=True):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        arguments = (f"--context={context}", verb, "--filename=-", *flags)
        return kubectl(sandbox, *arguments, stdin=text, check=check)

    def is_enforced(context):
        run(context, "delete", [_PROBE], "--ignore-not-found")
        run(context, "create", [_PROBE])
        as_pulumi = ("--server-side", "--field-manager=pulumi-kubernetes-probe")
        return REFUSAL in run(context, "apply", [_PROBE], *as_pulumi, check=False).stderr

    try:
        for context in contexts:
            run(context, "create", _POLICY)
            eventually(lambda context=context: is_enforced(context))
        yield
    finally:
        for context in contexts:
            run(context, "delete", [*_POLICY, _PROBE], "--ignore-not-found", check=False)
