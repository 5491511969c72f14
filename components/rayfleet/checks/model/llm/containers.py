"""vLLM's server in a container of any workload: its command line, and the GPUs that it sees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import Pod, items, known, mapping, name_of
from rayfleet.checks.model.embedded import parsed_yaml
from rayfleet.checks.model.kubernetes.commands import Process, processes_of, visible_gpus
from rayfleet.checks.model.llm.engine import Engine
from rayfleet.checks.model.scripts import UNKNOWN, Command
from rayfleet.checks.scope import Scope, Subject, per_subject
from rayfleet.checks.templates import WORKLOAD_KINDS, PodTemplate
from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.version_numbers import parse_version

DEFAULT_PORT = 8000
_INFERENCE_SERVICE = "serving.kserve.io/InferenceService"
SERVING_KINDS = (*WORKLOAD_KINDS, _INFERENCE_SERVICE)

_VLLM = re.compile("vllm")
_SERVER_IMAGE = re.compile(r"(^|/)vllm-openai[\w-]*(:|@|$)")
_LAUNCHES = (
    ("vllm", "serve"),
    ("vllm.entrypoints.openai.api_server",),
    ("vllm.entrypoints.api_server",),
)
_GPU_RESOURCE = re.compile(
    r"(nvidia|amd)\.com/(gpu|gpu\.shared|mig-[\w.]+)|volcano\.sh/v?gpu-number"
)
_SWITCHES = ("enable_", "disable_", "enforce_", "trust_", "no_", "skip_", "headless")
_SHORT_FLAGS = {
    "tp": "tensor_parallel_size",
    "pp": "pipeline_parallel_size",
    "dp": "data_parallel_size",
    "dpl": "data_parallel_size_local",
    "dpn": "data_parallel_rank",
    "dpb": "data_parallel_backend",
    "n": "nnodes",
    "r": "node_rank",
    "q": "quantization",
}


@dataclass(frozen=True)
class VllmContainer:
    engine: Engine
    process: Process
    command: Command
    arguments: list[str]
    joins_ray: bool
    """Its ranks may run on the GPUs of other pods."""

    @property
    def pod(self) -> Field:
        return self.process.pod.spec

    @property
    def container(self) -> Field:
        return self.process.container

    @property
    def is_ray_node(self) -> bool:
        return self.process.pod.is_ray_container(self.container)

    @property
    def is_official(self) -> bool:
        return _is_official(self.process.image)

    @property
    def gpu_resource(self) -> str | None:
        return gpu_resource_of(self.container)

    @property
    def gpus(self) -> int | None:
        """None where it asks for none by a name that is known."""
        return gpus_of(self.container) or None

    @property
    def visible_gpus(self) -> int | None:
        return self.gpus and visible_gpus(self.engine.env, self.gpus)

    @property
    def uses_entrypoint(self) -> bool:
        return _uses_entrypoint(self.process)

    @property
    def data_parallel_option(self) -> str:
        """The option that counts the copies of the model in this pod, if any."""
        options = self.engine.options
        if "data_parallel_size_local" in options and "nnodes" not in options:
            return "data_parallel_size_local"
        elsewhere = ("data_parallel_rank", "data_parallel_external_lb", "data_parallel_hybrid_lb")
        is_on_ray = self.engine.text("data_parallel_backend") not in ("", "mp")
        return "" if is_on_ray or any(key in options for key in elsewhere) else "data_parallel_size"

    @property
    def local_ranks(self) -> int | None:
        """The GPUs that it needs in this pod."""
        engine = self.engine
        copies, nodes = engine.count(self.data_parallel_option), engine.count("nnodes")
        if self.joins_ray or not (engine.ranks and copies and nodes):
            return None
        return max(engine.ranks * copies // nodes, 1)


def gpu_resource_of(container: Field) -> str | None:
    limits = mapping(container["resources"]["limits"])
    return next((name for name in limits if _GPU_RESOURCE.fullmatch(str(name))), None)


def gpus_of(container: Field) -> int:
    return int(container["resources"]["limits"][gpu_resource_of(container) or ""].quantity() or 0)


@per_subject
def vllm_containers(subject: Subject, scope: Scope) -> list[VllmContainer]:
    """One for each server that a container starts."""
    processes = processes_of(subject, scope)
    if subject.kind == _INFERENCE_SERVICE:
        spec = subject.body["spec"]["predictor"]
        pod = Pod(PodTemplate("pod", "pod", spec, spec), spec, items(spec["containers"]))
        processes = [Process(subject, scope, pod, container) for container in pod.containers]
    return [
        server
        for process in processes
        if "vllm" in process.image or process.mentions(_VLLM)
        for server in _servers(process)
    ]


def _servers(process: Process) -> Iterator[VllmContainer]:
    launches = [
        (index, command, arguments)
        for index, command in enumerate(process.commands)
        for launch in _LAUNCHES
        if (arguments := command.after(*launch)) is not None
    ]
    if not launches and _uses_entrypoint(process):
        launches = [(0, Command(["vllm", *process.argv], process.env), process.argv)]
    for index, command, arguments in launches:
        engine = _engine(process, command, arguments)
        joins_ray = (
            process.pod.is_ray_container(process.container)
            or "RAY_ADDRESS" in command.env
            or any(map(_may_start_ray, process.commands[:index]))
            or any(word.endswith(".sh") for word in command.words[: -len(arguments) or None])
        )
        joins_ray &= engine.text("distributed_executor_backend") != "mp"
        joins_ray &= "nnodes" not in engine.options
        yield VllmContainer(engine, process, command, arguments, joins_ray)


def _may_start_ray(command: Command) -> bool:
    is_script = any(word.endswith(".sh") for word in command.words[:2])
    return is_script or UNKNOWN in command.words[0] or "ray" in command.words[:3]


def _engine(process: Process, command: Command, arguments: list[str]) -> Engine:
    options, loose = _options(arguments, process.at)
    filed = parsed_yaml(process.text_at(known(options.get("config", Field(None)))) or "")
    if mapping(filed):
        written = {str(k).replace("-", "_"): str(v) for k, v in mapping(filed).items() if v}
        options = {key: process.at.with_raw(value) for key, value in written.items()} | options
    model = known(options["model"]) if "model" in options else next(iter(loose), "")
    further = loose if "model" in options else loose[1:]
    is_complete = bool(arguments) and ("config" not in options or bool(mapping(filed)))
    is_complete &= not re.search(r"\$|\{\{", "".join(further)) and not model.startswith(
        ("$@", "$*")
    )
    image = ImageRef.parse(process.image)
    is_as_built = _is_official(process.image) and not any(
        "install" in one.words and "vllm" in " ".join(one.words) for one in process.commands
    )
    return Engine(
        f"vLLM in container '{name_of(process.container)}'",
        process.at,
        "" if "$" in model else model,
        options,
        command.env,
        has_flags=True,
        is_complete=is_complete,
        version=parse_version(image.tag) if is_as_built else None,
        is_latest=is_as_built and image.tag in ("", "latest") and not image.digest,
    )


def _is_official(image: str) -> bool:
    return ImageRef.parse(image).name.endswith("vllm/vllm-openai")


def _uses_entrypoint(process: Process) -> bool:
    """KubeRay replaces that of a Ray node."""
    is_replaced = process.container["command"].raw or process.pod.is_ray_container(
        process.container
    )
    return not is_replaced and bool(_SERVER_IMAGE.search(process.image))


def _options(arguments: list[str], at: Field) -> tuple[dict[str, Field], list[str]]:
    """The options, of which one without a value is `true`, and the other words."""
    options: dict[str, Field] = {}
    loose, waiting = [], None
    for word in arguments:
        if re.match(r"--?[a-zA-Z]", word):
            name, equals, value = word.partition("=")
            is_long = name.startswith("--")
            name = name[2:].replace("-", "_") if is_long else _SHORT_FLAGS.get(name[1:], name)
            options[name] = at.with_raw(value if equals else "true")
            waiting = None if equals or name.startswith(_SWITCHES) else name
        elif waiting:
            options[waiting], waiting = at.with_raw(word), None
        else:
            loose.append(word)
    return options, loose
