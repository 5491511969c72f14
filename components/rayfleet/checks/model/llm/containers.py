"""vLLM's server in a container of any workload: its command line, and the GPUs that it sees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import items, known, mapping, name_of, pods_of
from rayfleet.checks.model.kubernetes.commands import (
    argv_of,
    as_script,
    environment,
    line_after,
    shell_script,
    visible_gpus,
)
from rayfleet.checks.model.llm.engine import Engine
from rayfleet.checks.model.shell import words
from rayfleet.checks.scope import Subject

DEFAULT_PORT = 8000

_SERVER_IMAGE = re.compile(r"(^|/)vllm-openai[\w-]*(:|@|$)")
_LAUNCH = re.compile(r"\bvllm\s+serve\b|\bvllm\.entrypoints\.(?:openai\.)?api_server\b")
_ENDS_COMMAND = re.compile(r"[|&;#]|\d?>")
_JOINS_RAY = re.compile(r"\bray start\b|\.sh\b|RAY_ADDRESS")
_GPU_RESOURCE = re.compile(r"(nvidia|amd)\.com/(gpu|gpu\.shared|mig-[\w.]+)")
_SWITCHES = ("enable_", "disable_", "enforce_", "trust_", "no_", "skip_", "headless")
_SHORT_FLAGS = {
    "tp": "tensor_parallel_size",
    "pp": "pipeline_parallel_size",
    "dp": "data_parallel_size",
    "dpl": "data_parallel_size_local",
    "dpn": "data_parallel_rank",
    "n": "nnodes",
    "q": "quantization",
}


@dataclass(frozen=True)
class VllmContainer:
    engine: Engine
    pod: Field
    container: Field
    joins_ray: bool
    """Its ranks may run on the GPUs of other pods."""
    is_ray_node: bool
    arguments: list[str]

    @property
    def gpu_resource(self) -> str | None:
        limits = mapping(self.container["resources"]["limits"])
        return next((name for name in limits if _GPU_RESOURCE.fullmatch(str(name))), None)

    @property
    def gpus(self) -> int | None:
        """None where it asks for none by a name that is known."""
        limit = self.container["resources"]["limits"][self.gpu_resource or ""]
        return int(limit.quantity() or 0) or None

    @property
    def visible_gpus(self) -> int | None:
        return self.gpus and visible_gpus(self.engine.env, self.gpus)

    @property
    def uses_entrypoint(self) -> bool:
        return _uses_entrypoint(self.container) and not self.is_ray_node

    @property
    def has_script(self) -> bool:
        return shell_script(argv_of(self.container)) is not None

    @property
    def data_parallel_option(self) -> str:
        """The option that counts the copies of the model in this pod, if any."""
        options = self.engine.options
        if "data_parallel_size_local" in options:
            return "data_parallel_size_local"
        elsewhere = ("data_parallel_rank", "data_parallel_backend", "data_parallel_external_lb")
        return "" if any(key in options for key in elsewhere) else "data_parallel_size"

    @property
    def local_ranks(self) -> int | None:
        """The GPUs that it needs in this pod."""
        engine = self.engine
        copies, nodes = engine.count(self.data_parallel_option), engine.count("nnodes")
        if self.joins_ray or not (engine.ranks and copies and nodes):
            return None
        return max(engine.ranks * copies // nodes, 1)


@lru_cache(maxsize=4)
def vllm_containers(subject: Subject) -> list[VllmContainer]:
    found: list[VllmContainer] = []
    for pod in pods_of(subject):
        for container in items(pod.spec["containers"]):
            if "vllm" in str([mapping(container).get(k) for k in ("image", "command", "args")]):
                found += _server(pod.spec, container, pod.template.role in ("head", "worker"))
    return found


def _server(pod: Field, container: Field, is_ray_node: bool) -> Iterator[VllmContainer]:
    argv = argv_of(container)
    script = as_script(argv)
    if is_ray_node and not _LAUNCH.search(script):
        return  # KubeRay replaces the entrypoint.
    if _uses_entrypoint(container) and not _LAUNCH.search(script):
        script = as_script(["vllm", "serve", *argv])
    launches = list(_LAUNCH.finditer(script))
    if len(launches) != 1:
        return
    line, env = line_after(launches[0], environment(container))
    arguments = [*takewhile(lambda word: not _ENDS_COMMAND.match(word), words(line))]
    at = container["args"] or container["command"] or container
    options, loose = _options(arguments, at)
    model = known(options["model"]) if "model" in options else next(iter(loose), "")
    further = loose if "model" in options else loose[1:]
    is_complete = bool(arguments) and not ("config" in options or "$" in "".join(further))
    is_complete &= not model.startswith(("$@", "$*"))
    name = f"vLLM in container '{name_of(container)}'"
    engine = Engine(name, at, "" if "$" in model else model, options, env, True, is_complete)
    joins_ray = is_ray_node or bool(_JOINS_RAY.search(script)) or "RAY_ADDRESS" in env
    yield VllmContainer(engine, pod, container, joins_ray, is_ray_node, arguments)


def _uses_entrypoint(container: Field) -> bool:
    return not container["command"].raw and bool(_SERVER_IMAGE.search(known(container["image"])))


def _options(arguments: list[str], at: Field) -> tuple[dict[str, Field], list[str]]:
    """The options, of which one without a value is `true`, and the other words."""
    options: dict[str, Field] = {}
    loose, waiting = [], None
    for word in (word.removesuffix(";") for word in arguments):
        if re.match(r"--?[a-zA-Z]", word):
            name, equals, value = word.lstrip("-").partition("=")
            name = _SHORT_FLAGS.get(name, name.replace("-", "_"))
            options[name] = at.with_raw(value if equals else "true")
            waiting = None if equals or name.startswith(_SWITCHES) else name
        elif waiting:
            options[waiting], waiting = at.with_raw(word), None
        else:
            loose.append(word)
    return options, loose
