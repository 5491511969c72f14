"""`rayfleet:manifests`: Kubernetes objects that have no section of their own."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, ValidationInfo

from rayfleet.conventions.scopes import CLUSTER_SCOPED
from rayfleet.spec.adoption import AdoptableSpec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem, problems_in, validation_error
from rayfleet.spec.references import ConfigSecretName, PoolName, refers_to
from rayfleet.spec.scheduling import QosOptionSpec
from rayfleet.spec.shared_config import Paths
from rayfleet.spec.target import TargetedSpec
from rayfleet.spec.teams.defaults import raw_map
from rayfleet.spec.values import Name, Positive

FROM_CONFIG = "fromConfig"

_EntryName = Annotated[
    Name, refers_to("entry", lambda stack: ("rayfleet:manifests", stack.names("manifests")))
]


def _checked_object(body: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    if problems := [*_identity_problems(body), *secret_problems(body, info.context)]:
        raise validation_error("object", problems)
    return body


def _identity_problems(body: dict[str, Any]) -> Iterator[Problem]:
    metadata = raw_map(body.get("metadata"))
    for at, value in (
        (("apiVersion",), body.get("apiVersion")),
        (("kind",), body.get("kind")),
        (("metadata", "name"), metadata.get("name")),
    ):
        if not (value and isinstance(value, str)):
            yield Problem(at, "Pulumi tracks an object by this, so it must be text.", "Add it.")
    for key, wanted in (("namespace", str), ("labels", dict), ("annotations", dict)):
        if not isinstance(metadata.get(key), wanted | None):
            message = f"Expected {'text' if wanted is str else 'a map'}."
            yield Problem(("metadata", key), message, "Correct it.")


def secret_problems(body: dict[str, Any], context: Any = None) -> Iterator[Problem]:
    """No message repeats a value."""
    is_secret = (body.get("apiVersion"), body.get("kind")) == ("v1", "Secret")
    for field in ("data", "stringData") if is_secret else ():
        values = body.get(field) or {}
        for key, value in values.items() if isinstance(values, dict) else [("", values)]:
            if isinstance(value, dict) and list(value) == [FROM_CONFIG]:
                try:
                    TypeAdapter(ConfigSecretName).validate_python(
                        value[FROM_CONFIG], context=context
                    )
                except ValidationError as error:
                    yield from (one.under(field, key) for one in problems_in(error))
            elif value:
                yield Problem(
                    (field, key),
                    "A Secret's value in a file is not encrypted, and reviews would show it.",
                    "Set it with `pulumi config set --secret --path rayfleet:secrets.NAME`, and "
                    f"write {{{FROM_CONFIG}: NAME}} under stringData.",
                )


class ManifestsSpec(AdoptableSpec, QosOptionSpec, TargetedSpec):
    namespace: Name = "default"
    """The namespace of the objects that name none."""
    objects: list[Annotated[dict[str, Any], AfterValidator(_checked_object)]] = Field(
        default_factory=list
    )
    """Objects, as `kubectl apply` takes them."""
    files: Paths = Field(default_factory=list)
    """Files of objects, or folders of such files. Paths start at this file's folder, and stay
    inside the project."""
    patches: dict[str, Freeform] = Field(default_factory=dict)
    """Merged over the objects, by `KIND/NAME`."""
    pool: PoolName | None = None
    """The node pool whose selector and tolerations its pods get."""
    after: list[_EntryName] = Field(default_factory=list)
    """Entries that are deployed before it. One that defines the kind of any of its objects is."""
    wait: bool = True
    """False lets `pulumi up` go on before its objects are ready. It never waits for placed ones."""
    timeout_seconds: Positive | None = None
    """The limit of the wait for each object. Left out, 10 minutes for most kinds, and 20 for a Ray
    cluster or service."""

    def problems(self) -> Iterator[Problem]:
        if not self.objects:
            yield Problem((), "This entry has no objects.", "Add objects or files, or remove it.")
        if self.placement and (self.adopted or self.hand_back):
            message = "Karmada makes and deletes the copies of a placed object."
            yield Problem(("placement",), message, "Name a cluster instead.")
        for index, body in enumerate(self.objects) if self.adopted or self.hand_back else ():
            if problem := self._ownership_problem(body):
                yield problem.under("objects", index)

    def _ownership_problem(self, body: dict[str, Any]) -> Problem | None:
        kind = f"{body['apiVersion'].rpartition('/')[0]}/{body['kind']}".lstrip("/")
        if kind == "Namespace":
            fix = "Remove it, and set create: false under the cluster's namespaces."
            return Problem((), "A namespace is not adopted or handed back from here.", fix)
        if kind == "Secret" and self.adopted:
            message = "An import would put the Secret's values in Pulumi's state in plain text."
            return Problem((), message, "Remove it: workloads can refer to it where it is.")
        is_placed = body["metadata"].get("namespace") or "namespace" in self.model_fields_set
        if not (is_placed or kind in CLUSTER_SCOPED):
            # Under a wrong id, Pulumi would take it for another object, and delete this one.
            message = "Pulumi finds the object by its namespace, and none is given."
            return Problem((), message, "Give it, if the kind has one. Otherwise this cannot work.")
        return None
