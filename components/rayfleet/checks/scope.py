"""Subjects, which rules judge one at a time, and the scopes that hold those of one cluster."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar, TypeVarTuple

from rayfleet.checks.field import Field, UnknownValueError
from rayfleet.errors import Location
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import NodeShape

HELM_RELEASE = "helm.sh/Release"
"""The kind of a chart release. Its body has `chart` (the name), `version` and `values`; and
`kubernetesVersion`, where a stack states its cluster's."""

BATCH = 32
"""Each rule judges this many subjects before the next rule runs, while its code is in the CPU's
cache."""
per_subject = lru_cache(maxsize=2 * BATCH)
"""Keeps what a function reads from a subject until all rules have judged its batch."""

T = TypeVar("T")
Keys = TypeVarTuple("Keys")


def _nowhere(_: FieldPath) -> Location | None:
    return None


@dataclass(frozen=True, eq=False)
class Subject:
    """A Kubernetes object, a chart release, or an AWS resource's inputs."""

    kind: str
    """`group/Kind` (`ray.io/RayCluster`; `Service` in the core group), or the Pulumi type token
    of an AWS resource."""
    name: str
    namespace: str | None
    body: Field
    locate: Callable[[FieldPath], Location | None] = _nowhere
    implied: bool = False
    """Only context: a chart will make it, or another stack owns it. It gets no findings from
    rules that judge one object."""
    protected: bool | None = None
    """Pulumi's `protect`, where there is such a thing."""
    partial: bool = False
    """A patch: the fields that it lacks are set elsewhere."""
    propagated: bool = False
    """Karmada may put it on this cluster, or on another."""
    adopted: bool = False
    """A stack has taken it over as it ran."""

    @property
    def is_object(self) -> bool:
        """Whether it is a Kubernetes object, and not a chart release or an AWS resource."""
        return self.kind != HELM_RELEASE and ":" not in self.kind

    def __str__(self) -> str:
        kind = self.kind.rpartition(":" if ":" in self.kind else "/")[2]
        return "/".join(part for part in (kind, self.namespace, self.name) if part)


@dataclass(eq=False)
class Scope:
    """One API server's objects, or one region's AWS resources. What it lacks may still exist."""

    subjects: Sequence[Subject]
    pools: Sequence[NodeShape] = ()
    """From a stack file. `Node` objects and AWS node groups among the subjects count too."""
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The user's settings, by rule."""
    has_other_nodes: bool = False
    """The cluster may have nodes that nothing here describes, so its NodePools bound nothing."""
    _by_kind: dict[str, list[Subject]] = field(init=False, repr=False)
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    _underivable: dict[Any, Field] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self._by_kind = defaultdict(list)
        for subject in self.subjects:
            self._by_kind[subject.kind].append(subject)

    def of_kind(self, *kinds: str) -> Iterable[Subject]:
        return [subject for kind in kinds for subject in self._by_kind.get(kind, ())]

    def find(self, kind: str, name: str, namespace: str | None = None) -> Subject | None:
        return self.derived(_by_identity).get((kind, name, namespace or "default"))

    def derived(self, derive: Callable[["Scope", *Keys], T], *keys: *Keys) -> T:
        """`derive(self, *keys)`, worked out once: for indexes, so that no rule is quadratic."""
        key = (derive, *keys) if keys else derive
        if key not in self._derived:
            if key in self._underivable:
                raise UnknownValueError(self._underivable[key])
            try:
                self._derived[key] = derive(self, *keys)
            except UnknownValueError as unknown:
                self._underivable[key] = unknown.field
                raise
        result: T = self._derived[key]
        return result


def _by_identity(scope: Scope) -> dict[tuple[str, str, str], Subject]:
    return {(s.kind, s.name, s.namespace or "default"): s for s in scope.subjects}
