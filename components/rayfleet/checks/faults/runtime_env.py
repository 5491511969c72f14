"""Faults in a Ray runtime environment, of a job or of a Serve application."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.embedded import (
    anything,
    noun,
    unknown_keys,
    wrong_types,
)
from rayfleet.checks.rule import Fault, error, warning
from rayfleet.spec.problems import choices, shown

_SHAPE = {
    **anything(
        "pip uv conda container java_jars worker_process_setup_hook preload_modules nsight "
        "_nsight rocprof_sys _rocprof_sys _ray_release _ray_commit _inject_current_ray"
    ),
    "working_dir": str,
    "py_modules": [str],
    "py_executable": str,
    "image_uri": str,
    "excludes": [str],
    "env_vars": dict,
    "config": {"setup_timeout_seconds": int, "eager_install": bool, "log_files": [str]},
}
_OF_THE_NODE = re.compile(
    r"RAY_(memory_(usage_threshold|monitor_refresh_ms)|object_spilling_\w+|health_check_\w+"
    r"|(GRAFANA|PROMETHEUS)_\w+|DEFAULT_OBJECT_STORE_MEMORY_PROPORTION)|NVIDIA_VISIBLE_DEVICES"
)
_SCHEMES = ("https", "http", "s3", "gs", "azure", "abfss", "file", "gcs", "local")
_ARCHIVES = (".zip", ".tar.gz", ".tgz", ".tar.xz")
_INSTALLERS = ("pip", "uv", "conda")


def runtime_env_faults(env: Field, *, uploads: bool) -> Iterator[Fault]:
    """`uploads` tells whether a client is there to upload local folders."""
    if not mapping(env):
        return
    for at, key, fix in unknown_keys(env, _SHAPE):
        yield warning(at, f"Ray ignores {shown(key)} in a runtime environment.", fix)
    for at, expected in wrong_types(env, _SHAPE):
        yield error(at, f"Ray takes {expected} here, not {noun(at.raw)}.", f"Write {expected}.")
    for name, at in env["env_vars"].entries():
        if type(at.raw) is not str:
            yield error(
                at,
                f"env_vars.{name} is {noun(at.raw)}, and Ray takes only strings in env_vars.",
                "Put the value in quotes.",
            )
    variables = env["env_vars"]
    keeps_it = any(str(name).startswith("RAY_EXPERIMENTAL_NOSET") for name in mapping(variables))
    if (at := variables["CUDA_VISIBLE_DEVICES"]).raw and not keeps_it:
        message = "Ray sets CUDA_VISIBLE_DEVICES itself, to the GPUs of each task and actor."
        yield warning(at, message, "Remove it, and ask for num_gpus.")
    for name in filter(_OF_THE_NODE.fullmatch, map(str, mapping(variables))):
        message = f"Ray reads {name} as a node starts, so here it has no effect."
        yield warning(variables[name], message, "Move it to the Ray containers' env.")
    yield from _conflicts(env)
    yield from _package(env["working_dir"], "working_dir", _ARCHIVES, uploads)
    for module in env["py_modules"]:
        yield from _package(module, "py_modules", (*_ARCHIVES, ".whl"), uploads)


def _conflicts(env: Field) -> Iterator[Fault]:
    used = [key for key in _INSTALLERS if env[key]]
    if len(used) > 1:
        yield error(
            env[used[1]],
            f"A runtime environment cannot have both {used[0]} and {used[1]}.",
            "Keep one; conda's dependencies may hold a pip list.",
        )
    for key in ("pip", "uv"):
        at = env[key]
        if type(at.raw) is dict and not at["packages"]:
            yield error(at, f"{key} is a map without packages.", "List them under packages.")
        elif type(at.raw) is str and not at.raw.endswith((".txt", ".in", ".lock")):
            yield warning(
                at,
                f"{key} is text, which Ray takes for a requirements file's path.",
                "Write a list.",
            )
    for key in ("image_uri", "container"):
        others = [name for name in mapping(env) if name not in (key, "config", "env_vars")]
        if env[key].raw and others:
            yield error(
                env[key], f"{key} cannot be used with {others[0]}.", "Build that into the image."
            )


def _package(at: Field, key: str, endings: tuple[str, ...], uploads: bool) -> Iterator[Fault]:
    # The URI is never repeated: it may hold a token.
    uri = at.text()
    if not uri or "$" in uri:
        return
    scheme, separator, rest = uri.partition("://")
    if not separator:
        if not uploads:
            yield error(
                at,
                f"{key} is a local path, and nothing uploads it here: Ray takes only a remote URI.",
                "Use the URI of a .zip, or leave it out for code that is in the image.",
            )
    elif scheme.lower() not in _SCHEMES:
        yield error(at, f"Ray cannot fetch {key} by {shown(scheme)}.", choices(scheme, _SCHEMES))
    elif scheme != "local" and not re.split(r"[?#]", rest)[0].endswith(endings):
        yield error(
            at,
            f"The URI in {key} does not end in {', '.join(endings)}: Ray fetches only archives.",
            "Point it at a .zip of the code.",
        )
