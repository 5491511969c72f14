"""One vLLM engine and its options, wherever they were written."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.conventions.version_numbers import Version
from rayfleet.wording import capital

PARALLEL_SIZES = ("tensor_parallel_size", "pipeline_parallel_size")
UTILIZATION = "gpu_memory_utilization"
DEFAULT_UTILIZATION = 0.9


@dataclass(frozen=True)
class Engine:
    name: str
    """For messages, such as `model chat` or `vLLM in container 'server'`."""
    at: Field
    model: str
    """Its id on Hugging Face, or a path. Empty if it is not known."""
    options: Mapping[str, Field]
    """By their names in Python, such as `tensor_parallel_size`."""
    env: Mapping[str, str]
    has_flags: bool = False
    """Its options are written on a command line."""
    is_complete: bool = True
    """False if it may have further options, as from a file or a variable."""

    is_guessed: bool = False
    """The user's own code starts it, and its options are told only by their names."""

    version: Version | None = None
    """Of vLLM, where the tag of vLLM's own image states it."""

    is_latest: bool = False

    @property
    def title(self) -> str:
        """Its name at the start of a sentence."""
        return self.name if self.has_flags else capital(self.name)

    def spelt(self, option: str) -> str:
        is_long = self.has_flags and not option.startswith("-")
        return f"--{option.replace('_', '-')}" if is_long else option

    def where(self, option: str) -> Field:
        return self.options.get(option) or self.at

    def text(self, option: str) -> str:
        return str(self.options[option].raw).lower() if option in self.options else ""

    def number(self, option: str, default: float | None = None) -> float | None:
        """None if it is not known, or is no number."""
        if option not in self.options:
            return default if self.is_complete else None
        written = self.text(option)
        # vLLM reads 32k as 32000 and 32K as 32768. The smaller is safe for every rule.
        is_short = self.has_flags and written.endswith("k")
        try:
            value = float(written[:-1]) * 1000 if is_short else float(written)
        except ValueError:
            return None
        return value if abs(value) < 2**31 else None

    def count(self, option: str) -> int | None:
        value = self.number(option, 1)
        return int(value) if value and value >= 1 and value % 1 == 0 else None

    @property
    def ranks(self) -> int | None:
        """The GPUs that hold one copy of the model."""
        sizes = [self.count(option) for option in PARALLEL_SIZES]
        return None if None in sizes else math.prod(filter(None, sizes))

    @property
    def least_ranks(self) -> int:
        return math.prod(self.count(option) or 1 for option in PARALLEL_SIZES)

    def product(self, *further: str) -> str:
        """The sizes above 1, as `tensor_parallel_size 4 x pipeline_parallel_size 2`."""
        sizes = [size for size in (*PARALLEL_SIZES, *further) if (self.count(size) or 1) > 1]
        terms = (f"{self.spelt(size)} {self.count(size)}" for size in sizes)
        return " x ".join(terms) or f"{self.spelt(PARALLEL_SIZES[0])} 1"
