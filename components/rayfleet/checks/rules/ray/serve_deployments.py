"""The deployments in a RayService's serveConfigV2."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.ray.serve_schema import applications_of, deployments_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import choices, shown
from rayfleet.wording import capital

_STRATEGIES = ("PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD")
_POSITIVE = ("max_ongoing_requests", "health_check_period_s", "health_check_timeout_s")
_EXCLUSIVE = (
    ("max_replicas_per_node", "placement_group_bundles"),
    ("max_replicas_per_node", "gang_scheduling_config"),
    ("placement_group_strategy", "gang_scheduling_config"),
)
_ACTOR_RESOURCES = {"num_cpus": "CPU", "num_gpus": "GPU", "memory": "memory"}
_AUTO_MAX_REPLICAS = 100


def _number(at: Field) -> float | None:
    """Serve reads a number from text too."""
    try:
        return float(at.raw) if type(at.raw) in (int, float, str) else None
    except (ValueError, OverflowError):
        return None


def _named(deployment: Field) -> str:
    name = deployment["name"]
    return f"deployment {shown(name.raw)}" if name else "this deployment"


@rule("ray/invalid-serve-deployment", kinds.RAY_SERVICE)
def invalid_serve_deployment(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each Serve deployment has a name of its own, and options that Serve accepts together.

    Serve refuses the whole configuration otherwise.
    """
    for app in applications_of(subject):
        names = set()
        for item in app["deployments"]:
            name = item["name"].text()
            if type(item.raw) is dict and not item["name"]:
                yield error(item, "A Serve deployment has no name.", "Use its class's name.")
            elif name and name in names:
                yield warning(item["name"], f"The {_named(item)} is listed twice.", "Keep one.")
            names.add(name)
    for item in deployments_of(subject):
        for key in filter(item.raw.__contains__, _POSITIVE):
            if item[key] and (_number(item[key]) or 0) <= 0:
                yield error(item[key], f"{key} is {shown(item[key].raw)}.", "Use a number above 0.")
        for one, other in _EXCLUSIVE:
            if one in item.raw and item[one] and item[other]:
                yield error(item[one], f"Serve refuses {one} with {other}.", "Keep one of them.")
        queued, strategy = item["max_queued_requests"], item["placement_group_strategy"]
        if queued and (limit := queued.integer() or 0) != -1 and limit <= 0:
            yield error(
                queued, f"max_queued_requests is {shown(queued.raw)}.", "Use -1, or 1 or more."
            )
        if strategy and strategy.raw not in _STRATEGIES:
            text = str(strategy.raw)
            yield error(
                strategy, f"The strategy {shown(text)} is unknown.", choices(text, _STRATEGIES)
            )


@rule("ray/invalid-serve-replicas", kinds.RAY_SERVICE)
def invalid_serve_replicas(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A deployment has a fixed num_replicas or an autoscaling_config, with ordered bounds.

    Serve refuses both together, unless num_replicas is `auto`. max_replicas defaults to 1 (100
    with `auto`), and min_replicas <= initial_replicas <= max_replicas.
    """
    for item in deployments_of(subject):
        count, scaling = item["num_replicas"], item["autoscaling_config"]
        if count and count.raw != "auto":
            if (count.integer() or 0) < 1:
                yield error(
                    count,
                    f"num_replicas of {_named(item)} is {shown(count.raw)}.",
                    "Use 1 or more, without quotes, or auto.",
                )
            elif scaling:
                yield error(
                    count,
                    f"{capital(_named(item))} has both num_replicas and autoscaling_config.",
                    "Remove num_replicas, or set it to auto.",
                )
        if mapping(scaling):
            yield from _bounds(item, scaling, _AUTO_MAX_REPLICAS if count.raw == "auto" else 1)


def _bounds(item: Field, scaling: Field, default_max: int) -> Iterator[Fault]:
    low = _number(scaling["min_replicas"]) if scaling["min_replicas"] else 1
    high = _number(scaling["max_replicas"]) if scaling["max_replicas"] else default_max
    first = _number(scaling["initial_replicas"]) if scaling["initial_replicas"] else low
    if low is None or high is None or first is None:
        yield error(scaling, f"A replica count of {_named(item)} is not a number.", "Correct it.")
    elif not 0 <= low <= first <= high or high < 1:
        initial = f", initial_replicas {first:g}" if scaling["initial_replicas"] else ""
        default = "" if scaling["max_replicas"] else " (the default)"
        yield error(
            scaling,
            f"autoscaling_config of {_named(item)} has min_replicas {low:g}{initial} and "
            f"max_replicas {high:g}{default}.",
            "Keep 0 <= min_replicas <= initial_replicas <= max_replicas, the last at least 1.",
        )


@rule("ray/serve-scales-late", kinds.RAY_SERVICE)
def serve_scales_late(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """target_ongoing_requests is below max_ongoing_requests.

    A replica takes no more than the maximum, so a target above it is reached only once requests
    queue up, and scaling comes late.
    """
    for item in deployments_of(subject):
        at = item["autoscaling_config"]["target_ongoing_requests"]
        target, most = _number(at), _number(item["max_ongoing_requests"])
        if target and most and target > most:
            yield warning(
                at,
                f"target_ongoing_requests {target:g} of {_named(item)} is above its "
                f"max_ongoing_requests {most:g}.",
                "Set the maximum somewhat above the target.",
            )


@rule("ray/invalid-serve-resources", kinds.RAY_SERVICE)
def invalid_serve_resources(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """ray_actor_options hold plain numbers, and the replica fits its first bundle.

    Memory is in bytes, not a Kubernetes quantity. More than one GPU is a whole number. CPU and GPU
    are not custom resources.
    """
    for item in deployments_of(subject):
        options = item["ray_actor_options"]
        for key in filter(mapping(options).get, _ACTOR_RESOURCES):
            amount = _number(options[key])
            if amount is None or amount < 0 or (key == "num_gpus" and amount > 1 and amount % 1):
                yield error(
                    options[key],
                    f"{key} of {_named(item)} is {shown(options[key].raw)}, which Ray refuses.",
                    "Use a plain number: cores, bytes, and GPUs that are whole above 1.",
                )
        for name in ("CPU", "GPU"):
            if at := options["resources"][name]:
                yield error(at, f"{name} is not a custom resource.", f"Use num_{name.lower()}s.")
        bundle = item["placement_group_bundles"][0]
        for key, name in _ACTOR_RESOURCES.items() if type(bundle.raw) is dict else ():
            wanted, held = _number(options[key]) or 0, _number(bundle[name]) or 0
            if wanted > held:
                yield error(
                    bundle,
                    f"A replica of {_named(item)} needs {key} {wanted:g}, and runs in the first "
                    f"of placement_group_bundles, which has {name} {held:g}.",
                    "Make the first bundle at least as large as ray_actor_options.",
                )
