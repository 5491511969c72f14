"""Prints checks/model/llm/options.csv from unpacked wheels of vLLM.

    python tools/vllm_options.py FOLDER...

Each folder is named for its version, and holds the wheel's `vllm/`.
"""

import re
import sys
from pathlib import Path

_SOURCES = (
    "engine/arg_utils.py",
    "entrypoints/**/cli_args.py",
    "entrypoints/api_server.py",
    "entrypoints/cli/serve.py",
    "utils/argparse_utils.py",
)
_FLAG = re.compile(r"""['"]--([a-z][\w-]*)['"]""")
_FIELD = re.compile(r"^    ([a-z]\w*): \S", re.MULTILINE)


def options_in(folder: Path) -> set[str]:
    files = (file for pattern in _SOURCES for file in (folder / "vllm").glob(pattern))
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    names = ("config", "help", *_FLAG.findall(text), *_FIELD.findall(text))
    return {name.replace("-", "_") for name in names}


def main(folders: list[Path]) -> None:
    folders.sort(key=lambda folder: [int(part) for part in folder.name.split(".")])
    held = [options_in(folder) for folder in folders]
    print("# Written by tools/vllm_options.py from vLLM", *(folder.name for folder in folders))
    print("option,absent_through,absent_from")
    for option in sorted(set().union(*held)):
        having = [index for index, options in enumerate(held) if option in options]
        before = folders[having[0] - 1].name if having[0] else ""
        after = folders[having[-1] + 1].name if having[-1] + 1 < len(folders) else ""
        print(option, before, after, sep=",")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
