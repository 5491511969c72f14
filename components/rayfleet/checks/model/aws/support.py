"""EKS's support calendar for Kubernetes versions."""

import datetime

from rayfleet.conventions.version_numbers import minor_of

STANDARD_SUPPORT_ENDS = {
    31: datetime.date(2025, 11, 26),
    32: datetime.date(2026, 3, 23),
    33: datetime.date(2026, 7, 29),
    34: datetime.date(2026, 12, 2),
    35: datetime.date(2027, 3, 27),
    36: datetime.date(2027, 8, 2),
}


def today() -> datetime.date:
    return datetime.date.today()


def in_extended_support(version: str | None) -> bool:
    minor = minor_of(version)
    if minor is None or minor > max(STANDARD_SUPPORT_ENDS):
        return False
    return today() > STANDARD_SUPPORT_ENDS.get(minor, datetime.date.min)
