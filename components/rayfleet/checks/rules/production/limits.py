"""Resource limits on every container."""

from collections.abc import Iterator

from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, pod_templates
from rayfleet.render.volcano.colocation import BATCH_RESOURCES

_MISSING_LIMIT = "production/missing-limit"


@rule(_MISSING_LIMIT, *WORKLOAD_KINDS, pack="production", defaults={"resources": ["memory"]})
def missing_limit(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every container has a memory limit.

    Without one, a leak takes the node's other pods with it, and Ray sizes its object store from
    the whole node. A limit on the pod counts too, as does Volcano's batch-memory. Add `cpu` to
    `resources` to demand CPU limits.
    """
    for template in pod_templates(subject):
        of_pod = dict(template.spec["resources"]["limits"].entries())
        for container in template.spec["containers"]:
            limits = container["resources"]["limits"]
            stated = of_pod | dict(limits.entries())
            stated |= {r: stated[batch] for r, batch in BATCH_RESOURCES.items() if batch in stated}
            missing = [r for r in scope.settings[_MISSING_LIMIT]["resources"] if not stated.get(r)]
            if missing:
                yield error(
                    limits,
                    f"Container {container['name'].text()} has no {' or '.join(missing)} limit.",
                    f"Set {' and '.join(f'resources.limits.{name}' for name in missing)}.",
                )
