"""AWS's list prices, in US dollars, for everything but instances."""

import re

from rayfleet.spec.instance_types import table_header

REGION = "us-east-1"
DATE = "2026-06"

# For an hour.
CONTROL_PLANE = 0.10
CONTROL_PLANE_IN_EXTENDED_SUPPORT = 0.60
NAT_GATEWAY = 0.045
PUBLIC_ADDRESS = 0.005

# For a month.
DISK_GIB = {"gp3": 0.08, "gp2": 0.10, "io1": 0.125, "io2": 0.125}
DISK_IOPS = {"gp3": 0.005, "io1": 0.065}
GP3_THROUGHPUT = 0.04
LUSTRE_GIB = {125: 0.145, 250: 0.21, 500: 0.34, 1000: 0.60}
"""Persistent 2, by throughput for each TiB."""

GP3_INCLUDED_IOPS = 3000
GP3_INCLUDED_THROUGHPUT = 125


def instance_prices_date() -> str:
    """From the table's header, which a refresh rewrites."""
    figures, _, prices = table_header("instance_types.csv").partition("Prices:")
    stated = re.search(r"\d{4}-\d\d-\d\d", figures if "the same day" in prices else prices)
    return stated[0] if stated else "an unknown date"
