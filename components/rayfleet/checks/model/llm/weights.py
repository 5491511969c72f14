"""The GPU memory that a model needs: for its weights, and for the KV cache of one request."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from rayfleet.checks.model.llm.engine import Engine


class Architecture(NamedTuple):
    billions: float
    """Of parameters, rounded down."""
    layers: int
    heads: int
    kv_heads: int
    context: int
    head_size: int = 128

    def splits_over(self, ranks: int) -> bool:
        """KV heads are divided among the ranks, or else copied to an equal number of them."""
        return not self.heads % ranks and not (self.kv_heads % ranks and ranks % self.kv_heads)


_LLAMA, _QWEN, _DISTILLED = "(meta-)?llama-3", r"qwen2\.5(-coder)?", "deepseek-r1-distill"
# By the name on Hugging Face. Each is published with 16-bit weights.
_ARCHITECTURES = {
    rf"{_LLAMA}-8b(-instruct)?": Architecture(8.0, 32, 32, 8, 8192),
    rf"{_LLAMA}-70b(-instruct)?": Architecture(70.5, 80, 64, 8, 8192),
    rf"{_LLAMA}\.1-8b(-instruct)?": Architecture(8.0, 32, 32, 8, 131072),
    rf"{_LLAMA}\.[13]-70b(-instruct)?": Architecture(70.5, 80, 64, 8, 131072),
    rf"{_LLAMA}\.1-405b(-instruct)?": Architecture(405, 126, 128, 8, 131072),
    rf"{_LLAMA}\.2-1b(-instruct)?": Architecture(1.2, 16, 32, 8, 131072, 64),
    rf"{_LLAMA}\.2-3b(-instruct)?": Architecture(3.2, 28, 24, 8, 131072),
    rf"{_QWEN}-0\.5b-instruct": Architecture(0.4, 24, 14, 2, 32768, 64),
    rf"{_QWEN}-1\.5b-instruct": Architecture(1.5, 28, 12, 2, 32768),
    rf"{_QWEN}-3b-instruct": Architecture(3.0, 36, 16, 2, 32768),
    rf"{_QWEN}-7b-instruct": Architecture(7.6, 28, 28, 4, 32768),
    rf"{_QWEN}-14b-instruct": Architecture(14.7, 48, 40, 8, 32768),
    rf"{_QWEN}-32b-instruct": Architecture(32.5, 64, 40, 8, 32768),
    rf"{_QWEN}-72b-instruct": Architecture(72.7, 80, 64, 8, 32768),
    r"qwen2\.5-7b": Architecture(7.6, 28, 28, 4, 131072),
    r"qwen2\.5-14b": Architecture(14.7, 48, 40, 8, 131072),
    r"qwen2\.5-32b": Architecture(32.5, 64, 40, 8, 131072),
    r"qwen2\.5-72b": Architecture(72.7, 80, 64, 8, 131072),
    r"qwen3-4b": Architecture(4.0, 36, 32, 8, 40960),
    r"qwen3-8b": Architecture(8.1, 36, 32, 8, 40960),
    r"qwen3-14b": Architecture(14.7, 40, 40, 8, 40960),
    r"qwen3-32b": Architecture(32.7, 64, 64, 8, 40960),
    r"mistral-7b-instruct-v0\.[23]": Architecture(7.2, 32, 32, 8, 32768),
    r"mixtral-8x7b(-instruct)?-v0\.1": Architecture(46.7, 32, 32, 8, 32768),
    r"llama-2-7b-(chat-)?hf": Architecture(6.7, 32, 32, 32, 4096),
    r"llama-2-13b-(chat-)?hf": Architecture(13.0, 40, 40, 40, 4096),
    r"llama-2-70b-(chat-)?hf": Architecture(68.9, 80, 64, 8, 4096),
    r"phi-3-medium-4k-instruct": Architecture(13.9, 40, 40, 10, 4096),
    r"phi-4": Architecture(14.6, 40, 40, 10, 16384),
    r"opt-125m": Architecture(0.1, 12, 12, 12, 2048, 64),
    r"tinyllama-1\.1b-chat-v1\.0": Architecture(1.1, 22, 32, 4, 2048, 64),
    rf"{_DISTILLED}-qwen-1\.5b": Architecture(1.7, 28, 12, 2, 131072),
    rf"{_DISTILLED}-qwen-14b": Architecture(14.7, 48, 40, 8, 131072),
    rf"{_DISTILLED}-llama-8b": Architecture(8.0, 32, 32, 8, 131072),
    rf"{_DISTILLED}-llama-70b": Architecture(70.5, 80, 64, 8, 131072),
    rf"{_DISTILLED}-qwen-7b": Architecture(7.6, 28, 28, 4, 131072),
    rf"{_DISTILLED}-qwen-32b": Architecture(32.5, 64, 40, 8, 131072),
    r"qwen3-0\.6b": Architecture(0.5, 28, 16, 8, 40960),
    r"qwen3-1\.7b": Architecture(1.7, 28, 16, 8, 40960),
    r"qwen3-30b-a3b": Architecture(30.5, 48, 32, 4, 40960),
    r"qwen3-(coder-30b-a3b-instruct|30b-a3b-\w+-2507)": Architecture(30.5, 48, 32, 4, 262144),
    r"qwen3-4b-\w+-2507": Architecture(4.0, 36, 32, 8, 262144),
    r"qwen3-235b-a22b": Architecture(235, 94, 64, 4, 40960),
    r"qwen2-7b-instruct": Architecture(7.6, 28, 28, 4, 32768),
    r"qwq-32b": Architecture(32.5, 64, 40, 8, 40960),
    r"mixtral-8x22b(-instruct)?-v0\.1": Architecture(140, 56, 48, 8, 65536),
}
_PUBLISHERS = (
    "meta-llama", "qwen", "mistralai", "microsoft", "facebook", "tinyllama", "deepseek-ai",
)  # fmt: skip
_QUANTIZED = re.compile(r"(-(awq|gptq|fp8|int[48]|dynamic|quantized\.w\da\d+))+$")
# The folder of a model in the cache of Hugging Face.
_IN_CACHE = re.compile(r"/models--[^/]+?--([^/]+)")
_LARGE_IN_FP8 = re.compile(r"deepseek-(r1|v3)([.-]\d+)?")
UNKNOWN_LENGTH = 2**31
_SIZE_IN_NAME = re.compile(r"(?<![a-z0-9.])(\d{1,4}(?:\.\d)?)b(?![a-z0-9])")
_FOUR_BITS = re.compile(r"awq|gptq|int4|fp4|w4a|4-?bit|bnb|gguf|q[2-6]_|gpt-oss|bitnet")
_EIGHT_BITS = re.compile(r"fp8|int8|w8a|8-?bit|q8_")
_CHANGE_THE_MODEL = ("hf_overrides", "rope_scaling", "hf_config_path", "tokenizer_mode")


def architecture_of(engine: Engine) -> Architecture | None:
    """None for a model that is not in the table, or whose configuration is overridden.

    A quantized copy, or one in a folder of the same name, has that of its original.
    """
    if any(key.startswith(_CHANGE_THE_MODEL) for key in engine.options):
        return None
    listed = _listed(_QUANTIZED.sub("", _name(engine)))
    # A copy may have been given a longer context.
    return listed and (listed if _is_published(engine) else listed._replace(context=UNKNOWN_LENGTH))


def is_unquantized(engine: Engine) -> bool:
    return _is_published(engine) and _listed(_name(engine)) is not None


def _name(engine: Engine) -> str:
    path = engine.model.lower()[-200:].rstrip("/")
    return cached[1] if (cached := _IN_CACHE.search(path)) else path.rpartition("/")[2]


def _is_published(engine: Engine) -> bool:
    return engine.model.lower().rpartition("/")[0] in _PUBLISHERS


def _listed(name: str) -> Architecture | None:
    return next((one for id_, one in _ARCHITECTURES.items() if re.fullmatch(id_, name)), None)


@dataclass(frozen=True)
class Weights:
    billions: float
    bytes_each: float
    is_certain: bool
    """False where both figures are only read from the model's name."""

    @property
    def size(self) -> float:
        return self.billions * 1e9 * self.bytes_each


def weights_of(engine: Engine) -> Weights | None:
    """A lower bound. None if the size is not known, or a part may stay off the GPUs."""
    name, listed = engine.model.lower()[-200:], _listed(_QUANTIZED.sub("", _name(engine)))
    sizes = [float(size) for size in _SIZE_IN_NAME.findall(_name(engine))]
    billions = listed.billions if listed else max(sizes, default=0)
    if _LARGE_IN_FP8.fullmatch(_name(engine)):
        name, billions = f"{name} fp8", 671
    if not (billions and engine.is_complete) or any("offload" in key for key in engine.options):
        return None
    method = engine.text("quantization").removesuffix("none") or (
        "bnb" if engine.text("load_format") == "bitsandbytes" else ""
    )
    if _EIGHT_BITS.search(f"{name} {method}") and not _FOUR_BITS.search(f"{name} {method}"):
        each = 1.0
    elif method or _FOUR_BITS.search(name):
        each = 0.5
    else:
        each = 4 if engine.text("dtype") in ("float", "float32") else 2
    return Weights(billions, each, is_unquantized(engine))


def download_size(engine: Engine) -> float | None:
    """Of the files, which are quantized only if the model's name says so."""
    weights = weights_of(replace(engine, options={}))
    return None if engine.text("load_format") == "dummy" or not weights else weights.size


def cache_bytes_per_token(engine: Engine, architecture: Architecture) -> float:
    dtype = engine.text("kv_cache_dtype")
    each = 2 if dtype in ("", "auto") else 1 if "8" in dtype else 0.25
    return 2 * architecture.layers * architecture.kv_heads * architecture.head_size * each
