"""Where a workload or an entry of `rayfleet:manifests` goes."""

from typing import Any, Self

from pydantic import ModelWrapValidatorHandler, ValidationError, ValidationInfo, model_validator

from rayfleet.spec.base import Spec
from rayfleet.spec.karmada.placement import PlacementSpec
from rayfleet.spec.problems import Problem, problems_in, validation_error
from rayfleet.spec.references import ClusterName, Declared
from rayfleet.spec.values import Name


class TargetedSpec(Spec):
    cluster: ClusterName | None = None
    """The cluster that it runs on. Optional while the stack has only one."""
    placement: PlacementSpec | None = None
    """Instead of `cluster`: Karmada sends it to members of the fleet. `{}` picks one."""
    namespace: Name = "default"
    """Its namespace."""

    @model_validator(mode="wrap")
    @classmethod
    def _look_up_pools_in_its_cluster(
        cls, data: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        stack = info.context
        if not isinstance(stack, Declared) or not isinstance(data, dict):
            return handler(data)
        clusters = stack.names("clusters")
        written = data | cls.corrected_keys(data)
        if "placement" in written:
            # Rendering looks its pools up, in each member that it can reach.
            stack.cluster = None
            return handler(data)
        stack.cluster = written.get("cluster") or (clusters[0] if len(clusters) == 1 else None)
        if stack.cluster is not None or not clusters:
            return handler(data)
        problems = [
            Problem(
                ("cluster",),
                f"The stack has {len(clusters)} clusters, and this names none.",
                f"Set cluster to one of: {', '.join(clusters)}."
                + (" Or give it a placement." if stack.at("karmada") else ""),
            )
        ]
        try:
            handler(data)
        except ValidationError as error:
            problems += problems_in(error)
        raise validation_error(cls.__name__, problems)
