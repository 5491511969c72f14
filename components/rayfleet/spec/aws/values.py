"""Field types for AWS's names and addresses, and the limits that specs and rules share."""

import ipaddress
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from rayfleet.spec.problems import invalid, shown
from rayfleet.spec.values import Cidr, matching

PRIVATE_RANGES = tuple(
    ipaddress.IPv4Network(block) for block in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
)
MAX_LABEL_LENGTH = 63
MAX_TAINTS = 50
RESERVED_LABEL_DOMAINS = ("kubernetes.io/", "k8s.io/", "eks.amazonaws.com/")


def is_private(cidr: str) -> bool:
    network = ipaddress.IPv4Network(cidr)
    return any(network.subnet_of(block) for block in PRIVATE_RANGES)


def overlap(first: str, second: str) -> bool:
    (low, high), (other_low, other_high) = _ends(first), _ends(second)
    return low <= other_high and other_low <= high


@lru_cache(maxsize=1024)
def _ends(cidr: str) -> tuple[int, int]:
    """Each cluster's ranges are compared with every other cluster's."""
    network = ipaddress.IPv4Network(cidr)
    return int(network.network_address), int(network.broadcast_address)


def prefix_length(cidr: str) -> int:
    return int(cidr.partition("/")[2])


def is_service_range(cidr: str) -> bool:
    return is_private(cidr) and 12 <= prefix_length(cidr) <= 24


def is_lustre_size(gib: int) -> bool:
    return gib == 1200 or (gib > 0 and gib % 2400 == 0)


def unusable_principal(arn: str) -> tuple[str, str] | None:
    """The message and the fix, if EKS refuses an access entry for this ARN."""
    if ":sts:" in arn:
        return (
            "EKS refuses a session's ARN in an access entry.",
            "Give the role's own: `aws iam get-role --role-name NAME --query Role.Arn`.",
        )
    if ":role/aws-service-role/" in arn:
        return "EKS refuses a service-linked role in an access entry.", "Give an ordinary role."
    return None


def _principal(arn: str) -> str:
    if refusal := unusable_principal(arn):
        raise invalid(*refusal)
    return arn


def _ipv4(cidr: str) -> str:
    if ":" in cidr:
        raise invalid(f"{shown(cidr)} is an IPv6 range.", "Give an IPv4 one, such as 10.8.0.0/16.")
    return cidr


def id_of(prefix: str, noun: str) -> AfterValidator:
    return matching(
        rf"{prefix}-[0-9a-f]{{8,40}}", f"{noun} id", f"Write it like {prefix}-0123456789abcdef0."
    )


Ipv4Cidr = Annotated[Cidr, AfterValidator(_ipv4)]
PrincipalArn = Annotated[
    str,
    AfterValidator(_principal),
    matching(
        r"arn:aws[a-z-]*:iam::\d{12}:(role|user)/[\w+=,.@/-]+",
        "role ARN",
        "Write it like arn:aws:iam::111122223333:role/platform.",
    ),
]
PolicyArn = Annotated[
    str,
    matching(
        r"arn:aws[a-z-]*:iam::(\d{12}|aws):policy/[\w+=,.@/-]+",
        "policy ARN",
        "Write it like arn:aws:iam::111122223333:policy/rayfleet-boundary-prod.",
    ),
]
KeyArn = Annotated[
    str,
    matching(
        r"arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:key/[\w-]+",
        "key ARN",
        "Write it like arn:aws:kms:us-east-1:111122223333:key/ID, not as an alias.",
    ),
]
EksName = Annotated[
    str,
    matching(
        r"[0-9A-Za-z][\w-]{0,99}", "EKS cluster name", "Use at most 100 letters, digits, - and _."
    ),
]
KubernetesVersion = Annotated[
    str, matching(r"1\.\d\d", "Kubernetes version", 'Write its minor version, like "1.35".')
]
_TAG_CHARACTERS = "letters, digits, spaces and _ . : / = + - @"
Tags = dict[
    Annotated[
        str,
        matching(
            r"(?!(?i:aws):)[\w .:/=+@-]{1,128}",
            "tag key",
            f"Use at most 128 {_TAG_CHARACTERS}, not starting with aws:.",
        ),
    ],
    Annotated[
        str, matching(r"[\w .:/=+@-]{0,256}", "tag value", f"Use at most 256 {_TAG_CHARACTERS}.")
    ],
]
