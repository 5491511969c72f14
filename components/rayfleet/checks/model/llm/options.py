"""The options that vLLM has, and in which releases."""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from rayfleet.conventions.version_numbers import Version, parse_version

_TOOL_PARSERS = """
    apertus beam cohere_command3 cohere_command4 deepseek_v3 deepseek_v31 deepseek_v32 deepseek_v4
    deepseek_v41 dots ergo ernie45 functiongemma gemma4 gigachat3 glm45 glm47 granite
    granite-20b-fc granite4 granite_toolcall_parser hermes hf hunyuan_a13b hy_v3 hy_v4 inkling
    internlm jamba k2_horizon kimi_k2 kimi_k3 lfm2 ling3 llama3_json llama4_json llama4_pythonic
    longcat mimo minicpm5 minimax minimax_m2 minimax_m3 mistral muse muse_glimmer musespark
    musespark1x olmo3 openai phi4_mini_json plamo3 poolside_v1 pythonic qwen3_coder qwen3_json
    qwen3_xml qwen4 ripple seed_oss step3 step3p5 step5 xlam zaya zaya_xml
"""
_REASONING_PARSERS = """
    beam cohere_command3 cohere_command4 deepseek_r1 deepseek_v3 deepseek_v4 deepseek_v41 ergo
    ernie45 gemma4 glm45 glm47 granite granite_thinking_parser hf holo2 hunyuan_a13b hy_v3 hy_v4
    inkling k2_horizon kimi_k2 kimi_k3 ling3 mimo minicpmv minimax_m2 minimax_m2_append_think
    minimax_m3 mistral muse muse_glimmer musespark musespark1x nemotron_v3 olmo3 openai_gptoss
    plamo3 poolside_v1 qwen3 qwen4 ripple seed_oss step3 step3p5 step5 zaya
"""
CHOICES = {
    "tool_call_parser": _TOOL_PARSERS.split(),
    "reasoning_parser": _REASONING_PARSERS.split(),
    "max_lora_rank": ["1", "8", "16", "32", "64", "128", "256", "320", "512"],
}
"""The values that some release takes."""
JSON_ONLY_SINCE: dict[str, Version | tuple[()]] = {
    "additional_config": (),
    "compilation_config": (0, 11, 0),
    "hf_overrides": (),
    "kv_events_config": (),
    "kv_transfer_config": (),
    "override_generation_config": (),
    "speculative_config": (),
}
"""The flags that take a JSON object, each with a release from which it takes nothing else."""


class Lifetime(NamedTuple):
    """Only some releases were read, so between those an option gets the benefit of the doubt."""

    absent_through: Version | None
    absent_from: Version | None


@cache
def lifetimes() -> dict[str, Lifetime]:
    _, *lines = files(__package__).joinpath("options.csv").read_text(encoding="utf-8").splitlines()
    return {
        row["option"]: Lifetime(*(parse_version(row[key]) for key in Lifetime._fields))
        for row in csv.DictReader(lines)
    }


def lifetime_of(option: str, *, is_flag: bool) -> Lifetime | None:
    """None if no release has it. A flag may be cut short, turned off by `no`, or have a subkey."""
    table = lifetimes()
    name = option.partition(".")[0] if is_flag else option
    meant = [name, name.removeprefix("no_")] if is_flag else [name]
    if found := next((table[one] for one in meant if one in table), None):
        return found
    is_cut_short = is_flag and any(one.startswith(meant[-1]) for one in table)
    return Lifetime(None, None) if is_cut_short else None
