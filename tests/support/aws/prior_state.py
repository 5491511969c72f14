"""Has the real provider plan many edits of one stack in one run, against a made-up prior state.

The state is the provider's own plan of the creation, with invented ids and outputs.
"""

import hashlib
import json
import re
from dataclasses import dataclass, replace

from rayfleet.render.late import Concat, Json, Ref
from tests.support.aws.terraform import Tofu

_SYMBOL = re.compile(r"\$\{([^|{}]+)\|([\w.]+)\}")
_PROVIDER = 'provider["registry.terraform.io/hashicorp/aws"]'
_ACTIONS = {("no-op",): None, ("create", "delete"): "replace", ("delete", "create"): "replace"}


class PlanningTofu(Tofu):
    @property
    def schemas(self):
        return self._schemas


def planned_edits(tofu, base, edits):
    """`base` and each of `edits` are rendered resources by name. For each edit, the operation
    on each resource that has one, with the provider's change. Under None, the base's."""
    base = _symbolic(base)
    prior = _prior_state(tofu, base)
    resources, states, owners = list(base.values()), dict(prior), {}
    for edit, edited in edits.items():
        edited = _symbolic(edited)
        # An edit gets its own copy of what it can reach, and shares the rest.
        reach = _reach(base, edited)
        names = {name: f"{edit}--{name}" for name in reach}
        resources += (_renamed(edited[name], names) for name in reach if name in edited)
        states |= {names[name]: prior[name] for name in reach if name in base}
        owners |= {copy: (edit, name) for name, copy in names.items()}
    addresses = {name: f"{state[0]}.{_label(name)}" for name, state in states.items()}
    addresses |= tofu.write(resources)
    _add_ignored_changes(tofu, resources, addresses)
    _write_state(tofu, states)
    changes = _plan(tofu)
    results = {edit: {} for edit in (None, *edits)}
    for copy, address in addresses.items():
        edit, name = owners.get(copy, (None, copy))
        change = changes[address]
        if operation := _ACTIONS.get(tuple(change["actions"]), change["actions"][0]):
            results[edit][name] = operation, change
    return results


@dataclass
class _Resource:
    """As Tofu.write takes it, with each reference as `${name|path}`."""

    type: str
    name: str
    inputs: dict
    ignore_changes: tuple
    dependencies = frozenset()
    urn = None


def _symbolic(resources):
    return {
        name: _Resource(one.type, name, _symbols(one.inputs), one.ignore_changes)
        for name, one in resources.items()
    }


def _symbols(data):
    match data:
        case Ref():
            return f"${{{data.source}|{data.attribute}}}"
        case Concat():
            return "".join(map(_symbols, data.parts))
        case Json():
            return json.dumps(_symbols(data.data))
        case dict():
            return {key: _symbols(value) for key, value in data.items()}
        case list() | tuple():
            return list(map(_symbols, data))
    return data


def _label(name):
    return re.sub(r"[^\w-]", "_", name)


def _plan(tofu):
    tofu.run("plan", "-refresh=false", "-parallelism=64", "-out=plan")
    shown = json.loads(tofu.run("show", "-json", "plan"))
    return {change["address"]: change["change"] for change in shown["resource_changes"]}


def _with_symbols(resource, substitute):
    return json.loads(_SYMBOL.sub(substitute, json.dumps(resource.inputs)))


def _renamed(resource, names):
    inputs = _with_symbols(resource, lambda ref: f"${{{names.get(ref[1], ref[1])}|{ref[2]}}}")
    return replace(resource, name=names[resource.name], inputs=inputs)


def _reach(base, edited):
    both = base.keys() & edited.keys()
    reach = (base.keys() ^ edited.keys()) | {n for n in both if base[n].inputs != edited[n].inputs}
    sources = {n: {s for s, _ in _SYMBOL.findall(json.dumps(r.inputs))} for n, r in edited.items()}
    while more := {name for name in both - reach if sources[name] & reach}:
        reach |= more
    return reach


def _invented(resource, path):
    digest = hashlib.sha256(resource.name.encode()).hexdigest()[:17]
    kind = resource.type.rpartition(":")[2].lower()
    if path == "name" and "name" in resource.inputs:
        return resource.inputs["name"]
    return {
        "id": f"{'lt' if kind == 'launchtemplate' else kind}-{digest}",
        "arn": f"arn:aws:{resource.type.split(':')[1].partition('/')[0]}::111122223333:x/{digest}",
        "latestVersion": "1",
    }.get(path, f"n{digest}")


def _prior_state(tofu, base):
    def literal(resource):
        inputs = _with_symbols(resource, lambda ref: _invented(base[ref[1]], ref[2]))
        return replace(resource, inputs=inputs)

    (tofu.folder / "terraform.tfstate").unlink(missing_ok=True)
    addresses = tofu.write([literal(resource) for resource in base.values()])
    changes, states = _plan(tofu), {}
    for name, resource in base.items():
        change, kind = changes[addresses[name]], addresses[name].partition(".")[0]
        values = change["after"]
        outputs = {"id": "id", "arn": "arn", "name": "name", "latest_version": "latestVersion"}
        outputs |= {"default_version": "latestVersion"}
        for key, path in outputs.items():
            if change["after_unknown"].get(key) is True:
                values[key] = _invented(resource, path)
        if kind == "aws_eks_cluster":
            group = _invented(resource, "vpcConfig.clusterSecurityGroupId")
            values["vpc_config"][0]["cluster_security_group_id"] = group
        states[name] = kind, _filled(values, change["after_unknown"], tofu.schemas[kind]["block"])
    return states


def _filled(values, unknown, block):
    """What AWS would have chosen is empty, so that the provider does not wait for it again."""
    for key, is_unknown in unknown.items():
        nested = block.get("block_types", {}).get(key)
        if is_unknown is True and key not in values:
            kind = "list" if nested else block["attributes"][key].get("type", "list")
            kind = kind if isinstance(kind, str) else kind[0]
            values[key] = {"string": "", "number": 0, "bool": False, "map": {}}.get(kind, [])
        elif nested and isinstance(is_unknown, list):
            for item, inner in zip(values[key], is_unknown, strict=True):
                _filled(item, inner, nested["block"])
    return values


def _add_ignored_changes(tofu, resources, addresses):
    path = tofu.folder / "main.tf.json"
    document = json.loads(path.read_text())
    for resource in resources:
        kind, label = addresses[resource.name].split(".")
        ignored = [
            re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", field).replace(".", "[0].")
            for field in resource.ignore_changes
        ]
        document["resource"][kind][label]["lifecycle"] = {"ignore_changes": ignored}
    path.write_text(json.dumps(document))


def _write_state(tofu, states):
    resources = [
        {
            "mode": "managed",
            "type": kind,
            "name": _label(name),
            "provider": _PROVIDER,
            "instances": [{"schema_version": tofu.schemas[kind]["version"], "attributes": values}],
        }
        for name, (kind, values) in states.items()
    ]
    state = {"version": 4, "serial": 1, "lineage": "made-up", "outputs": {}, "resources": resources}
    (tofu.folder / "terraform.tfstate").write_text(json.dumps(state))
