"""What each release of Ray has. The figures come from its wheels and its images' tags."""

from rayfleet.conventions.version_numbers import Version

OLDEST = (2, 9, 0)
"""The oldest that rayfleet renders for."""

AUTOSCALER_V2_ALPHA = (2, 10, 0)
NODE_LABELS = (2, 45, 0)
"""`ray start --labels` reads `key=value`, as KubeRay writes it."""
AUTOSCALER_V2 = (2, 47, 0)
"""From here on, the second autoscaler is Ray's own default on Kubernetes."""
AUTOSCALER_READS_REQUESTS = (2, 41, 0)
GROUP_RESOURCES = (2, 51, 0)
"""The autoscaler reads a group's `resources`, and not only its `rayStartParams`."""
TOKEN_AUTH = (2, 52, 0)
EFA_IMAGES = (2, 52, 0)
KUBERNETES_AUTH = (2, 55, 0)

LAST_WITH_PYTHON = {"3.8": (2, 10), "3.9": (2, 51)}
"""The last minor version that has wheels for it."""

OLD_IMAGES_UNTIL = (2, 50, 0)
OLD_IMAGE = {"python": "3.11", "cuda": "12.1"}
"""A build that the releases before that have."""

_UNTAGGED_PYTHON: tuple[tuple[Version, str], ...] = (
    ((2, 52, 0), "3.10"),
    ((2, 10, 0), "3.9"),
    ((0,), "3.8"),
)


def untagged_python(version: Version) -> str:
    """The Python of an image whose tag names none."""
    return next(python for since, python in _UNTAGGED_PYTHON if version >= since)
