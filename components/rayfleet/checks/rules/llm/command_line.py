"""The command line of vLLM's server, against its image and its pod."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.accessors import items, known, mapping, name_of
from rayfleet.checks.model.llm.containers import (
    DEFAULT_PORT,
    SERVING_KINDS,
    VllmContainer,
    vllm_containers,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.version_numbers import parse_version
from rayfleet.spec.problems import shown
from rayfleet.spec.quantity import GPU

_PROGRAM = re.compile(r"vllm|serve|(.*/)?(python3?|(ba)?sh)|vllm serve .*|-c", re.DOTALL)
_MODEL_AS_WORD_SINCE = (0, 11, 0)
_WITHOUT_RAY_SINCE = (0, 18, 0)
_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
_SWITCH = re.compile(
    r"--(enforce.eager|trust.remote.code|enable.(prefix.caching|auto.tool.choice|lora))"
    r"[= ](?i:true|false)\b"
)
_OTHER_SERVERS_PATHS = ("/", "/healthz", "/readyz", "/livez", "/ready", "/-/healthz")


@rule("llm/invalid-command", *SERVING_KINDS, needs_others=True)
def invalid_command(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """vLLM's server gets only its own arguments, a GPU, and probes on the port that it opens.

    Without `command`, `args` follow the entrypoint of `vllm/vllm-openai`, which starts the server.
    The image has `python3` and no `python`, and from v0.18 on no Ray.
    """
    for server in (servers := vllm_containers(subject, scope)):
        yield from _entrypoint(server)
        yield from _arguments(server)
        if sum(other.process is server.process for other in servers) == 1:
            yield from _address(server)
        yield from _programs(server)
        yield from _user(server)
        container, engine = server.container, server.engine
        resources = container["resources"]
        has_device = re.search("/|claims", str(resources.raw)) or server.pod["runtimeClassName"]
        if server.is_official and re.match(
            r"\d+\.\d", tag := ImageRef.parse(server.process.image).tag
        ):
            yield warning(container["image"], f"The image has no tag {tag}.", f"Write v{tag}.")
        if server.is_official and not has_device and not server.joins_ray:
            message = f"{engine.name} asks for no GPU, and this image runs only on CUDA."
            yield warning(resources, message, f"Set a limit of {GPU}.")


def _user(server: VllmContainer) -> Iterator[Fault]:
    own, shared = server.container["securityContext"], server.pod["securityContext"]
    if not server.is_official:
        return
    non_root = own["runAsNonRoot"] or shared["runAsNonRoot"]
    if non_root.flag() and not (own["runAsUser"] or shared["runAsUser"]):
        message = "The image runs as root, so the kubelet refuses it unless a user is assigned."
        yield warning(non_root, message, "Set runAsUser, and HOME to a volume.")
    mounts = {known(mount["mountPath"]) for mount in items(server.container["volumeMounts"])}
    if own["readOnlyRootFilesystem"].flag() and mounts <= {"/dev/shm"}:
        message = "vLLM writes to /tmp and ~/.cache, and neither is a volume."
        yield warning(own["readOnlyRootFilesystem"], message, "Mount an emptyDir at each.")


def _programs(server: VllmContainer) -> Iterator[Fault]:
    engine, commands = server.engine, server.process.commands
    if not server.is_official or any({"install", "ln"} & {*one.words} for one in commands):
        return
    if server.command.words[0] == "python":
        message = "The image has no program python, only python3."
        yield warning(server.container["command"], message, "Write python3, or vllm serve.")
    backends = map(engine.text, ("distributed_executor_backend", "data_parallel_backend"))
    uses_ray = "ray" in backends or any("ray" in one.words[:1] for one in commands)
    is_without = engine.is_latest or (engine.version or ()) >= _WITHOUT_RAY_SINCE
    if is_without and (uses_ray or server.is_ray_node):
        message = f"{engine.name} needs Ray, which the image has not had since v0.18."
        yield warning(server.container["image"], message, "Install ray, or use --nnodes.")


def _entrypoint(server: VllmContainer) -> Iterator[Fault]:
    first = server.container["args"][0]
    if not server.uses_entrypoint or not known(first) or first.raw.startswith("--"):
        return
    tag = ImageRef.parse(known(server.container["image"]))[1]
    version = parse_version((tag or "").removeprefix("v"))
    if _PROGRAM.fullmatch(first.raw):
        # Someone else's build may have another entrypoint.
        yield (error if server.is_official else warning)(
            first,
            f"The image's entrypoint starts vLLM's server, which then gets {shown(first.raw)} as "
            "an argument.",
            "Put the program in command, or leave only the server's own arguments in args.",
        )
    elif version and version < _MODEL_AS_WORD_SINCE and not first.raw.startswith("-"):
        message = f"The entrypoint of {tag} takes the model only as --model."
        yield warning(first, message, "Put --model before it.")


def _arguments(server: VllmContainer) -> Iterator[Fault]:
    at, name = server.engine.at, server.engine.name
    if switch := _SWITCH.search(" ".join(server.arguments)):
        yield error(at, f"--{switch[1]} takes no value, so {name} exits.", "Give only the flag.")
    version = server.engine.version or ()
    is_served = "serve" in server.command.words and not server.uses_entrypoint
    if is_served and "--model" in server.arguments and (0, 8, 5) <= version <= (0, 11, 0):
        yield error(at, "In this release `vllm serve` refuses --model.", "Give the model first.")
    for word in server.arguments:
        if not server.process.has_shell and re.fullmatch(r"""(--[\w-]+=)?(['"])[\w./-]+\2""", word):
            yield warning(at, f"No shell takes the quotes off {shown(word)}.", "Remove them.")
        if re.match(r"(--[\w-]+=)?'\{.*\}'$", word):
            message = f"No shell takes the quotes off this JSON, so {name} cannot read it."
            yield error(at, message, "Remove the outer quotes.")


def _paths(server: VllmContainer) -> Iterator[Fault]:
    has_key = "api_key" in server.engine.options or "VLLM_API_KEY" in server.engine.env
    for kind in _PROBES:
        request = server.container[kind]["httpGet"]
        path = known(request["path"])
        if path in _OTHER_SERVERS_PATHS and "middleware" not in server.engine.options:
            yield warning(request["path"], f"vLLM does not serve {path}.", "Probe /health.")
        elif has_key and path.startswith("/v1") and not request["httpHeaders"]:
            message = f"{path} needs the API key, which the {kind} does not send."
            yield warning(request["path"], message, "Probe /health.")


def _address(server: VllmContainer) -> Iterator[Fault]:
    engine, container = server.engine, server.container
    port = engine.number("port", DEFAULT_PORT)
    # A sidecar may listen in the server's place.
    sidecars = (one["restartPolicy"] for one in items(server.pod["initContainers"]))
    is_on_its_own = not (server.pod["containers"][1] or any(sidecars) or server.is_ray_node)
    if port is None or not is_on_its_own or "headless" in engine.options:
        return
    yield from _paths(server)
    ports = enumerate(items(container["ports"]))
    named = {name_of(one) or index: one["containerPort"].raw for index, one in ports}
    for kind in _PROBES:
        handler = container[kind]["httpGet"] or container[kind]["tcpSocket"]
        probed = named.get(known(handler["port"]), handler["port"].raw)
        if type(probed) is not int or "host" in mapping(handler):
            continue
        if engine.text("host") in ("localhost", "127.0.0.1"):
            message = f"{engine.name} listens only on loopback, where the {kind} cannot reach it."
            yield error(engine.where("host"), message, "Pass --host=0.0.0.0.")
        elif probed != port:
            # A script may start a second server.
            yield (warning if server.process.has_shell else error)(
                handler["port"],
                f"The {kind} asks port {probed}, and {engine.name} listens on {port:g}.",
                f"Pass --port={probed}, or probe {port:g}.",
            )
        return
    if named and port not in named.values() and all(type(n) is int for n in named.values()):
        message = f"{engine.name} listens on {port:g}, which is not among its ports."
        yield warning(container["ports"], message, "Make --port and containerPort the same.")
