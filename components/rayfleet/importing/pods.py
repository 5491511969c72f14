"""Guesses the keys of a head, a worker group or a task from its pod template."""

from collections.abc import Mapping, Sequence
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.render.node_terms import tolerations_for
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at, maps_in
from rayfleet.spec.quantity import GPU

_AS_THEY_ARE = (
    "command",
    "args",
    "imagePullPolicy",
    "securityContext",
    "lifecycle",
    "startupProbe",
    "readinessProbe",
    "livenessProbe",
)
_SIZES = ("cpu", "memory")
_SHARED_WHOLE = (
    "image",
    "imagePullPolicy",
    "imagePullSecret",
    "serviceAccount",
    "securityContext",
    "envFrom",
    "tolerations",
    "affinity",
    "runAsUser",
    "runAsGroup",
    "fsGroup",
    "terminationGracePeriodSeconds",
)
_SHARED_BY_ENTRY = ("env", "mounts", "nodeSelector", "sidecars", "initContainers")


def pod_keys(template: Data, usual_name: str, pools: Mapping[str, NodeShape]) -> Data:
    """`imagePullSecret` is among them, for `hoist` to move to the workload."""
    pod = map_at(template, "spec")
    main, *others = maps_in(pod.get("containers")) or [{}]
    volumes = {str(volume.get("name")): volume for volume in maps_in(pod.get("volumes"))}
    limits = map_at(main, "resources", "limits")
    secrets = [one.get("name") for one in maps_in(pod.get("imagePullSecrets"))]
    security = map_at(pod, "securityContext")

    def by_name(containers: list[Data]) -> Data:
        return {str(one.get("name")): _container(one, volumes) for one in containers}

    keys = _container(main, volumes)
    return present(
        **_placement(pod, pools),
        **{key: keys.pop(key, None) for key in _SIZES},
        gpu=whole(limits.get(GPU)) or None,
        extendedResources={k: v for k, v in limits.items() if k not in (*_SIZES, GPU)},
        **keys,
        containerName=main.get("name") if main.get("name") != usual_name else None,
        sidecars=by_name(others),
        initContainers=by_name(maps_in(pod.get("initContainers"))),
        serviceAccount=pod.get("serviceAccountName"),
        imagePullSecret=secrets[0] if len(secrets) == 1 else None,
        annotations=map_at(template, "metadata", "annotations"),
        **{key: security.get(key) for key in ("runAsUser", "runAsGroup", "fsGroup")},
        terminationGracePeriodSeconds=pod.get("terminationGracePeriodSeconds"),
    )


def hoist(groups: Sequence[Data]) -> Data:
    """Takes out of the groups what they all have, and returns it as the workload's keys."""
    shared: Data = {}
    for key in _SHARED_WHOLE if groups[1:] else ("image", "imagePullSecret"):
        if groups and all(key in group and group[key] == groups[0][key] for group in groups):
            shared[key] = groups[0][key]
            for group in groups:
                del group[key]
    for key in _SHARED_BY_ENTRY if groups[1:] else ():
        maps = [map_at(group, key) for group in groups]
        common = {k: v for k, v in maps[0].items() if all(one.get(k) == v for one in maps)}
        shared |= present(**{key: common})
        for group, own in zip(groups, maps, strict=True):
            if rest := {k: v for k, v in own.items() if k not in common}:
                group[key] = rest
            else:
                group.pop(key, None)
    return shared


def whole(value: Any) -> int | None:
    """A whole number, also one written as text."""
    amount = Field(value).quantity()
    return int(amount) if amount is not None and amount.denominator == 1 else None


def _placement(pod: Data, pools: Mapping[str, NodeShape]) -> Data:
    selector, tolerations = map_at(pod, "nodeSelector"), maps_in(pod.get("tolerations"))
    for name, pool in pools.items():
        derived = tolerations_for(pool.taints)
        if selector and selector == pool.selector and tolerations[: len(derived)] == derived:
            own = tolerations[len(derived) :]
            return {"pool": name, "tolerations": own, "affinity": pod.get("affinity")}
    return {"nodeSelector": selector, "tolerations": tolerations, "affinity": pod.get("affinity")}


def _container(container: Data, volumes: Mapping[str, Data]) -> Data:
    limits, requests = (map_at(container, "resources", key) for key in ("limits", "requests"))
    ports = maps_in(container.get("ports"))
    return present(
        **{key: plain(limits.get(key, requests.get(key))) for key in _SIZES},
        requests={
            key: plain(amount)
            for key, amount in requests.items()
            if key in limits or key not in _SIZES
            if Field(amount).quantity() != Field(limits.get(key)).quantity()
        },
        unlimited=[key for key in _SIZES if key in requests and key not in limits],
        image=container.get("image"),
        **{key: container.get(key) for key in _AS_THEY_ARE},
        env=environment(container),
        envFrom=env_sources(container),
        mounts={
            str(mount.get("mountPath")): _mount(mount, volumes[name])
            for mount in maps_in(container.get("volumeMounts"))
            if (name := str(mount.get("name"))) in volumes
        },
        ports={str(port["name"]): _port(port) for port in ports if "name" in port},
    )


def _port(port: Data) -> Any:
    number = port.get("containerPort")
    return f"{number}/{port['protocol']}" if "protocol" in port else number


def plain(amount: Any) -> Any:
    """`"4"` reads better as `4`."""
    return (
        int(amount)
        if isinstance(amount, str) and amount.isdecimal() and not amount[18:]
        else amount
    )


def environment(container: Data) -> Data:
    values = {str(one.get("name")): env_value(one) for one in maps_in(container.get("env"))}
    return {name: value for name, value in values.items() if value is not None}


def env_value(variable: Data) -> Any:
    source = map_at(variable, "valueFrom")
    for field, key in (("secretKeyRef", "secret"), ("configMapKeyRef", "configMap")):
        if reference := map_at(source, field):
            return {key: reference.get("name"), "key": reference.get("key")}
    if field_path := map_at(source, "fieldRef").get("fieldPath"):
        return {"field": field_path}
    return variable.get("value")


def env_sources(container: Data) -> list[Data]:
    return list(map(_env_from, maps_in(container.get("envFrom"))))


def _env_from(source: Data) -> Data:
    secret, config_map = map_at(source, "secretRef"), map_at(source, "configMapRef")
    return present(
        secret=secret.get("name"),
        configMap=config_map.get("name"),
        prefix=source.get("prefix"),
        optional=(secret or config_map).get("optional"),
    )


def _mount(mount: Data, volume: Data) -> Data:
    source = {key: value for key, value in volume.items() if key != "name"}
    options = present(subPath=mount.get("subPath"), readOnly=mount.get("readOnly"))
    return {**(_typed_source(source) or {"volume": source}), **options, "name": volume["name"]}


def _typed_source(source: Data) -> Data | None:
    """None if the source has a field that its key cannot hold."""
    kind = next(iter(source), "")
    fields = dict(map_at(source, kind))
    if kind in ("configMap", "secret"):
        mode, items = fields.pop("defaultMode", None), maps_in(fields.pop("items", None))
        typed = present(
            **{kind: fields.pop("secretName" if kind == "secret" else "name", None)},
            items={str(item.get("key")): item.get("path") for item in items},
            mode=f"{mode:04o}" if isinstance(mode, int) else None,
            optional=fields.pop("optional", None),
        )
        is_sorted = [{"key": k, "path": v} for k, v in sorted(map_at(typed, "items").items())]
        return typed if items == is_sorted and not fields else None
    if kind == "emptyDir":
        typed = {
            kind: present(size=fields.pop("sizeLimit", None), medium=fields.pop("medium", None))
        }
    elif kind == "persistentVolumeClaim":
        typed = {"claim": fields.pop("claimName", None)}
    elif kind == "hostPath" and fields.pop("type", None) == "DirectoryOrCreate":
        typed = {kind: fields.pop("path", None)}
    else:
        return None
    return None if fields else typed
