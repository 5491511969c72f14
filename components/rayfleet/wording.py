"""Lists and counts in messages."""

from collections.abc import Iterable


def listed(items: Iterable[object], most: int = 8, *, joint: str = ", ", empty: str = "") -> str:
    """Each item once, and after `most` of them a count of the rest."""
    texts = list(dict.fromkeys(map(str, items)))
    if len(texts) <= most:
        return joint.join(texts) or empty
    last_joint = " and " if joint == ", " else joint
    return f"{joint.join(texts[:most])}{last_joint}{len(texts) - most:,} more"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"
