"""vLLM's server in a container of any workload: its command line, and the GPUs that it sees."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import items, known, mapping, name_of, pods_of
from rayfleet.checks.model.llm.engine import Engine
from rayfleet.checks.model.shell import runs_script, words
from rayfleet.checks.scope import Subject

_SERVER_IMAGE = re.compile(r"(^|/)vllm-openai[\w-]*(:|@|$)")
_LAUNCH = re.compile(r"\bvllm\s+serve\b|\bvllm\.entrypoints\.(?:openai\.)?api_server\b")
_VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)")
_COMMENT = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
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
        listed = self.engine.env.get("CUDA_VISIBLE_DEVICES", "")
        if self.gpus and re.fullmatch(r"\d{1,2}(, ?\d{1,2})*", listed):
            # A container numbers its GPUs from 0, and CUDA stops at the first that is not there.
            return len([*takewhile(self.gpus.__gt__, map(int, listed.split(",")))])
        return self.gpus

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
    env = {name_of(one): known(one["value"]) or "$" for one in items(container["env"])}
    script = _script(container)
    launches = list(_LAUNCH.finditer(script))
    if len(launches) != 1:
        return
    assigned = set(re.findall(r"\b(\w+)=", script[: launches[0].start()]))
    env |= dict.fromkeys(assigned, "$")
    line = _expanded(script[launches[0].end() :].partition("\n")[0], env)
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
    yield VllmContainer(engine, pod, container, joins_ray)


def _script(container: Field) -> str:
    """What the container runs, as a shell script with one command on each line."""
    argv = [str(word.raw) for key in ("command", "args") for word in items(container[key])]
    for index, (before, option) in enumerate(pairwise(argv[:-1]), 2):
        if runs_script(before, option) or runs_script(argv[0], option):
            return _COMMENT.sub("", argv[index]).replace("\\\n", " ")
    is_entrypoint = not container["command"] and _SERVER_IMAGE.search(known(container["image"]))
    prefix = ["vllm", "serve"] if is_entrypoint and argv[:2] != ["vllm", "serve"] else []
    return shlex.join([*prefix, *argv]).replace("\n", " ")


def _expanded(line: str, env: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda found: env.get(found[found.lastindex or 0], "$"), line)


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
