"""Seeded YAML values, in the spellings on which parsers disagree."""

import base64
import json
import random

WORDS = """true False TRUE tRUE yes No on OFF y n ~ null Null nULL = << .inf -.Inf .nan .infinity
1:30 190:20:30 2026-01-02 2026-1-2 2026-13-45 2026-01-02T03:04:05Z 2026-01-02T03:04:05.5+02:00
2.58.0 1.2.3 10Gi 500m é 日本 👨 a&b a#b a:b ${x} https://a/b?c=d""".split()  # noqa: SIM905
EDGES = [2**31, 2**53, 2**63, 2**64, 10**19, 10**21, 10**30]
PIECES = [
    "a",
    "b c",
    " ",
    "\n",
    "\n",
    "\t",
    "#",
    ": ",
    "é",
    "👨",
    "'",
    '"',
    "\\",
    "/",
    "\u2028",
    "1",
]
TAGS = ["!!str", "!!int", "!!float", "!!bool", "!!null", "!", "!own"]
KEYS = """a b c yes 1 010 0x1f 1.0 1.10 1e3 1e6 1234567.5 0.00001 True ~ "1.10" 'true' a.b é
2026-01-02""".split()  # noqa: SIM905


class YamlTexts:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.anchors = 0

    def number(self):
        pick, between = self.random.choice, self.random.randint
        digits = str(between(0, 10 ** between(1, 8)))
        return pick(["", "", "", "-", "+"]) + pick(
            [
                digits,
                f"0{digits}",
                f"{digits}.0",
                f"{digits}.{between(0, 99)}0",
                f".{digits}",
                f"{digits}.",
                f"{digits[:2]}{pick('eE')}{pick(['', '-', '+'])}{between(0, 25)}",
                f"0{pick('xXoObB')}{digits[:3]}",
                f"{pick(['', '.', '0'])}{digits[:1]}_{digits[1:]}",
                f"{pick(EDGES) + between(-2, 2)}{pick(['', '', '.0'])}",
            ]
        )

    def text(self):
        return "".join(self.random.choices(PIECES, k=self.random.randint(0, 5)))

    def scalar(self):
        pick = self.random.choice
        plain = pick([self.number(), self.number(), pick(WORDS)])
        encoded = base64.b64encode(self.text().encode()).decode()
        quoted = json.dumps(self.text(), ensure_ascii=False).replace("\u2028", "\\L")
        return pick(
            [
                *[plain] * 5,
                *[quoted] * 3,
                f"'{plain}'",
                f"{pick(TAGS)} {pick([plain, json.dumps(plain, ensure_ascii=False)])}",
                f'!!binary "{encoded}"',
                pick(['"a\\/b"', '"a\\\\/b"', "{}", "[]"]),
            ]
        )

    def value(self, indent):
        """What follows `key:`, where the key is indented by `indent`."""
        pick, inner = self.random.choice, " " * (indent + 2)
        kind = pick(["scalar"] * 6 + ["empty", "block", "flow", "list", "map", "merge"])
        if kind == "scalar" or indent > 8:
            return f" {self.scalar()}"
        if kind == "block":
            lines = self.random.choices(["", "a", "  b", "c ", "# d"], k=3)
            body = "".join(f"\n{inner}{line}" for line in [*lines, "e", *lines[:1]])
            return f" {pick('|>')}2{pick(['', '-', '+'])}{body}"
        if kind == "flow":
            return f" {{{pick(KEYS)}: {self.scalar()} , z: [{self.scalar()} , {self.scalar()} ]}}"
        if kind == "list":
            return "".join(f"\n{inner}-{self.value(indent + 2)}" for _ in range(2))
        if kind == "map":
            return "".join(f"\n{inner}{k}:{self.value(indent + 2)}" for k in (pick(KEYS), "z"))
        if kind == "merge":
            self.anchors += 1
            name, merge = f"x{self.anchors}", pick(["<<", "<<", '"<<"'])
            return (
                f"\n{inner}base: &{name} {{a: {self.scalar()} , b: 1}}"
                f"\n{inner}over: {{b: {self.scalar()} , {merge}: [*{name}, {{a: 2, c: 3}}]}}"
            )
        return ""
