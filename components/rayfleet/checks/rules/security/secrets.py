"""Credentials that are written where anyone who can read the object sees them."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.security.credentials import Detection, in_setting, in_text
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates, ray_cluster_spec, ray_job_spec

_FIX = (
    "Put it in a Secret and refer to that with valueFrom.secretKeyRef or envFrom (in a stack "
    "file, with {fromConfig: NAME}). If it is real, rotate it."
)

_Seen = tuple[Field, Detection | None]


@rule("security/inline-secret", *WORKLOAD_KINDS, "ConfigMap", HELM_RELEASE, judges_patches=True)
def inline_secret(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No credential is written into a workload, a ConfigMap or a chart's values.

    From there it reaches version control, Pulumi's state, and everyone who may read the object or
    Ray's dashboard. A value in a known credential's format is an error. A literal under a name
    such as `*_PASSWORD` or `*_TOKEN`, or a password in a URL, is a warning. Placeholders and
    `$(VARIABLES)` pass. The finding never repeats the value.
    """
    if subject.kind == "ConfigMap":
        seen = (_text(file) for _, file in subject.body["data"].entries())
        places: Iterator[_Seen] = (item for item in seen if item[1] and item[1].certain)
    elif subject.kind == HELM_RELEASE:
        places = _values(subject.body["values"], "")
    else:
        places = _workload(subject)
    for at, detection in places:
        if detection:
            message = f"This holds {detection.what} in plain text."
            yield (error if detection.certain else warning)(at, message, _FIX)


def _workload(subject: Subject) -> Iterator[_Seen]:
    for template in pod_templates(subject):
        yield _setting("redis-password", template.owner["rayStartParams"]["redis-password"])
        for container in template.containers():
            yield from _environment(container)
            yield from map(_text, (*container["command"], *container["args"]))
    if subject.kind in kinds.RAY_KINDS:
        cluster, job = ray_cluster_spec(subject), ray_job_spec(subject)
        yield _setting(
            "redisPassword", cluster["gcsFaultToleranceOptions"]["redisPassword"]["value"]
        )
        yield from _environment(cluster["autoscalerOptions"])
        yield from map(_text, (job["entrypoint"], job["runtimeEnvYAML"], job["serveConfigV2"]))


def _environment(container: Field) -> Iterator[_Seen]:
    return (_setting(item["name"].text() or "", item["value"]) for item in container["env"])


def _values(at: Field, name: str) -> Iterator[_Seen]:
    if isinstance(at.raw, dict):
        for key, child in at.entries():
            yield from _values(child, str(at["name"].raw) if key == "value" else key)
    elif isinstance(at.raw, list):
        for child in at:
            yield from _values(child, "")
    else:
        # In charts, a key such as `existingSecret` holds a Secret's name.
        yield _setting("" if name.endswith(("Secret", "secret", "Key")) else name, at)


def _setting(name: str, value: Field) -> _Seen:
    """The fault for a literal credential. An unknown value is not written down, so it passes."""
    return value, in_setting(name, value.raw) if isinstance(value.raw, str) else None


def _text(value: Field) -> _Seen:
    return value, next(in_text(value.raw), None) if isinstance(value.raw, str) else None


@rule("security/secret-in-file", "Secret", judges_patches=True)
def secret_in_file(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Secret in a file holds no credential.

    Base64 is not encryption, and files end up in version control. Placeholders, certificates and
    files encrypted with SOPS pass.
    """
    if subject.body["sops"] or subject.locate(()) is None:
        return
    for section in ("data", "stringData"):
        entries = subject.body[section]
        for key, value in entries.entries() if isinstance(entries.raw, dict) else ():
            name = "password" if key.endswith((".key", "config", "configjson")) else key
            if _setting(name, value)[1]:
                yield warning(
                    value,
                    "The Secret's value is written out in the file.",
                    "Create it from a secret store, or encrypt the file.",
                )
