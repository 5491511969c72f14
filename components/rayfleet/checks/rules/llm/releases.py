"""A release of vLLM, against the options and the GPU that it is given."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.gpu.cards import AMPERE, BLACKWELL, TURING
from rayfleet.checks.model.llm.containers import SERVING_KINDS
from rayfleet.checks.model.llm.engines import engines_of, engines_on_gpus
from rayfleet.checks.model.llm.options import lifetime_of, lifetimes
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.version_numbers import dotted
from rayfleet.spec.problems import nearest

_OLDEST_READ = (0, 6, 6)
# By the start of a model's name, the first release that can load it. The first match holds.
_SUPPORTED_SINCE = {
    "qwen3-vl": (0, 11, 0),
    "qwen3-next": (0, 10, 2),
    "gpt-oss": (0, 10, 1),
    "qwen3": (0, 8, 4),
    "llama-4": (0, 8, 3),
    "gemma-3": (0, 8, 0),
    "qwen2.5-vl": (0, 7, 2),
    "deepseek-v3": (0, 6, 6),
    "llama-3.1": (0, 5, 3),
    "meta-llama-3.1": (0, 5, 3),
}


@rule("llm/unknown-option", *SERVING_KINDS, needs_others=True)
def unknown_option(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each option exists in the release of vLLM that runs, which exits on any other.

    The release is known from the tag of `vllm/vllm-openai`. Other builds have options of their
    own, so there an unknown one is reported only if it is nearly a known one.
    """
    for engine in engines_of(subject, scope):
        for option, at in engine.options.items():
            spelt, version = engine.spelt(option), engine.version or ()
            life = lifetime_of(option, is_flag=engine.has_flags)
            if life is None and option.isidentifier():
                meant = nearest(option, lifetimes(), 0.87)
                if meant or engine.is_latest or version >= _OLDEST_READ:
                    fix = f"Did you mean {engine.spelt(meant)}?" if meant else "Remove it."
                    yield warning(at, f"No known release of vLLM has {spelt}.", fix)
            elif life and life.absent_from and (engine.is_latest or version >= life.absent_from):
                message = f"vLLM {dotted(life.absent_from)} and later have no {spelt}, and exit."
                yield (error if version else warning)(at, message, "Remove it, or pin the image.")
            elif life and version and version <= (life.absent_through or ()):
                message = f"{spelt} came after vLLM {dotted(version)}, which exits on it."
                yield error(at, message, "Use a newer image, or remove it.")


@rule("llm/no-kernels-for-gpu", *SERVING_KINDS, needs_others=True)
def no_kernels_for_gpu(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The GPU is new enough for the quantization and the image, and the image for the GPU."""
    for engine, gpu in engines_on_gpus(subject, scope):
        if (level := gpu.capability) is None:
            continue
        model, version = f"{engine.model} {engine.text('quantization')}".lower(), engine.version
        has = f"a {gpu.model}, of compute capability {level},"
        for name, least in (("awq", TURING), ("fp8", TURING), ("mxfp4|gpt-oss", AMPERE)):
            if level < least and (found := re.search(name, model)):
                message = f"vLLM's kernels for {found[0]} need {least}, and {has} is too old."
                yield warning(engine.where("quantization"), message, "Use a newer GPU.")
        if level < TURING and (engine.is_latest or (version or ()) >= (0, 9, 0)):
            message = f"This image of vLLM may have no kernels or engine for {has[:-1]}."
            yield warning(engine.at, message, "Use a newer GPU, or on a V100 the image v0.8.5.")
        elif level >= BLACKWELL and version and version < (0, 9, 0):
            message = f"vLLM {dotted(version)} has no kernels for {has[:-1]}."
            yield warning(engine.at, message, "Use a newer image.")


@rule("llm/model-too-new", *SERVING_KINDS, needs_others=True)
def model_too_new(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The release of vLLM knows the model's architecture, as far as the model's name tells it."""
    for engine in engines_of(subject, scope):
        name = engine.model.lower().rstrip("/").rpartition("/")[2]
        since = next((v for start, v in _SUPPORTED_SINCE.items() if name.startswith(start)), ())
        if engine.version and engine.version < since:
            message = f"vLLM {dotted(engine.version)} is older than the architecture of {name}."
            yield warning(engine.at, message, f"Use {dotted(since)} or later.")
