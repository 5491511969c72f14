"""Variables whose values do not mean what they would in a shell."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.accessors import (
    containers_of,
    having,
    items,
    known,
    name_of,
    pods_of,
    script_of,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS

_REFERENCE = re.compile(r"\$[{(]?(\w+)")
_SHELLS = re.compile(r"(?<!\$)\$\{?(\w+)")
_APPENDED = re.compile(
    r"(?<!\$)\$\((V[CK]_\w+|MASTER_ADDR|MASTER_PORT|WORLD_SIZE|RANK|JOB_COMPLETION_INDEX|FQ_RAY_IP"
    r"|RAY_CLUSTER_NAME|HOSTNAME|HOME|(?:MY_)?(?:POD|NODE|HOST)_(?:IP|NAME))\)"
)
_COMMAND = re.compile(r"`[a-z/].*`|\$\((hostname|nproc|date|[a-z/][\w/.-]* .*)\)")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


@rule("kubernetes/env-extends-itself", *WORKLOAD_KINDS)
def env_extends_itself(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A search path does not refer to itself, as in `PATH: /opt/bin:$PATH`.

    No shell reads `env`, and `$(NAME)` cannot see the image's variables. The image's own value is
    lost, and with it the programs or libraries that it led to.
    """
    for env in having(containers_of(subject), "env"):
        for variable in env:
            name, value = name_of(variable), known(variable["value"])
            if ":" in value and name.endswith("PATH") and name in _REFERENCE.findall(value):
                yield warning(
                    variable["value"],
                    f"Nothing expands {name} in its own value, so the image's {name} is lost.",
                    "Write the whole value, or extend it in the image.",
                )


@rule("kubernetes/env-expects-shell", *WORKLOAD_KINDS)
def env_expects_shell(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A variable's value refers to another only as `$(NAME)`, and to one that stands above it.

    No shell reads `env`, so `$NAME` and commands stay text. So do the image's variables, and
    those that KubeRay, Volcano's plugins and the Job controller append.
    """
    for container in containers_of(subject):
        variables = items(container["env"])
        names = set(map(name_of, variables))
        for variable in variables:
            name, value = name_of(variable), known(variable["value"])[:1000]
            if "$" not in value and "`" not in value:
                continue
            # A script may evaluate the value.
            if re.search(r"CMD|COMMAND|SCRIPT|ARGS|OPTS", name) or "eval" in script_of(container):
                continue
            others = (found for found in _SHELLS.findall(value) if found in names - {name})
            unset = (n for n in _APPENDED.findall(value) if n not in names or n == name)
            if other := next(others, None):
                message = f"No shell reads env, so {name} gets the text ${other}."
                yield warning(variable["value"], message, f"Write $({other}), below {other}.")
            elif (other := next(unset, None)) and not container["envFrom"]:
                message = f"{other} is not in env above {name}, so $({other}) stays text."
                yield warning(
                    variable["value"], message, "Use a fieldRef, or export it in a script."
                )
            elif _COMMAND.fullmatch(value):
                message = f"No shell reads env, so the command in {name} stays text."
                yield warning(variable["value"], message, "Export it in the container's script.")


@rule("kubernetes/proxy-takes-cluster-traffic", *WORKLOAD_KINDS)
def proxy_takes_cluster_traffic(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container with an HTTP proxy also has NO_PROXY.

    Otherwise its calls to localhost, to Services and to the API server go to the proxy too.
    """
    for container in containers_of(subject):
        variables = {name_of(variable).lower(): variable for variable in container["env"]}
        if "no_proxy" in variables or container["envFrom"]:
            continue
        for variable in (variables[name] for name in _PROXIES if name in variables):
            if variable["value"].raw or variable["valueFrom"]:
                yield warning(
                    variable["name"],
                    f"{name_of(variable)} is set without NO_PROXY, so calls inside the cluster go "
                    "to the proxy too.",
                    "Set NO_PROXY to localhost, 127.0.0.1, .svc, .cluster.local and the ranges of "
                    "pods and Services.",
                )
                break


@rule("kubernetes/invalid-resource-reference", *WORKLOAD_KINDS)
def invalid_resource_reference(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A resourceFieldRef names a container of the same pod, and CPU, memory or storage.

    One that was copied with another container's name leaves the pod in CreateContainerConfigError.
    """
    for pod in pods_of(subject):
        variables = (variable for env in having(pod.containers, "env") for variable in env)
        for source in having(having(variables, "valueFrom"), "resourceFieldRef"):
            names = [container["name"].text() for container in pod.containers]
            if (name := source["containerName"].text()) and name not in (*names, "autoscaler"):
                message = f"The pod has no container '{name}'."
                yield error(source["containerName"], message, "Leave containerName out.")
            if "/" in known(source["resource"]):
                message = "A variable cannot hold the amount of a device, so the pod is refused."
                yield error(source["resource"], message, "Write the number.")
