"""The layout that a node asks the MIG manager for, against the strategy that offers its slices."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, known_texts
from rayfleet.checks.model.embedded import parsed_yaml
from rayfleet.checks.model.gpu.agents import INSTALLERS, operator_settings
from rayfleet.checks.model.gpu.mig import CONFIG_LABEL, mig_strategy
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import choices

_BUILT_IN_MIXED = ("all-balanced", "custom-config")


def _own_layouts(settings: Field, scope: Scope) -> dict[str, Field] | None:
    """Those of the manager's own ConfigMap, which replaces the built-in ones."""
    config = settings["migManager"]["config"]
    named = (one for one in scope.of_kind("ConfigMap") if one.name == known(config["name"]))
    data = config["data"] or next((one.body["data"] for one in named), Field(None))
    text = known_texts(data).get("config.yaml")
    return dict(parsed_yaml(text)["mig-configs"].entries()) if text else None


def _is_mixed(layout: Field) -> bool:
    """Whether the GPUs that it configures end up unlike each other, or hold unlike slices."""
    parts = [part for part in layout if not part["device-filter"]]
    slices = {name for part in parts for name, count in part["mig-devices"].entries() if count.raw}
    return len(slices) > 1 or len({part["mig-enabled"].raw for part in parts}) > 1


@rule("gpu/mig-layout-unusable", *INSTALLERS[1:], needs_others=True)
def mig_layout_unusable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The layout in a node's `nvidia.com/mig.config` exists, and the MIG strategy can offer it.

    Under `single` all GPUs of a node must hold slices of one size, or the device plugin exits.
    Under `none` it offers no slice.
    """
    if (settings := operator_settings(subject)) is None:
        return
    own, found = _own_layouts(settings, scope), scope.derived(mig_strategy)
    strategy = found[1] if found else None
    config_name = settings["migManager"]["config"]["name"].text()
    is_named = config_name not in (None, "", "default-mig-parted-config")
    for pool in known_pools(scope):
        if (name := pool.labels.get(CONFIG_LABEL, "all-disabled")) == "all-disabled":
            continue
        lead = f"{pool} has the MIG layout {name}"
        if own is not None and name not in own:
            message = f"{lead}, which the MIG manager's configuration lacks."
            yield error(settings["migManager"]["config"], message, choices(name, list(own)))
        elif own is None and not name.startswith(("all-", "custom-config")) and not is_named:
            message = f"{lead}, and the MIG manager has only its built-in layouts."
            yield error(settings["migManager"], message, "Name your ConfigMap in config.name.")
        elif strategy == "none":
            message = f"{lead}, and the strategy none offers no slice."
            yield error(settings["mig"]["strategy"], message, "Use single or mixed.")
        elif strategy == "single" and (_is_mixed(own[name]) if own else name in _BUILT_IN_MIXED):
            message = f"{lead}, with unlike slices, and under the strategy single the plugin exits."
            fix = "Set mig.strategy to mixed, or use a layout of one size."
            yield error(settings["mig"]["strategy"], message, fix)
