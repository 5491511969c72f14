"""How the input offers MIG slices."""

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import is_chart, known
from rayfleet.checks.model.gpu.agents import PLUGIN, PLUGIN_CHART, agents, operator_settings
from rayfleet.checks.model.gpu.plugin_config import plugin_settings
from rayfleet.checks.scope import Scope, Subject

CONFIG_LABEL = "nvidia.com/mig.config"


def mig_strategy(scope: Scope) -> tuple[Subject, str] | None:
    """The MIG strategy of the input's only plugin, unless a configuration file may override it."""
    plugins = [agent.owner for agent in scope.derived(agents) if agent.role == PLUGIN]
    settings = plugin_settings(plugins[0]) if len(plugins) == 1 else None
    if settings is None or settings["name"].raw or settings["map"].raw:
        return None
    if is_chart(plugins[0], PLUGIN_CHART):
        return plugins[0], known(plugins[0].body["values"]["migStrategy"]) or "none"
    operator = operator_settings(plugins[0]) or Field(None)
    return plugins[0], known(operator["mig"]["strategy"]) or "single"
