"""A platform with two teams, and what it publishes for `rayfleet submit`."""

from rayfleet.graph.loaded import render_loaded
from rayfleet.render.patch import merged
from rayfleet.render.publication import KEY, PUBLICATION
from tests.support.stacks import loaded

_KEYS = {"accessKeyId": {"fromConfig": "key"}, "secretAccessKey": {"fromConfig": "key"}}
PLATFORM = {
    "clusters": {
        "main": {
            "eks": {
                "region": "us-east-1",
                "version": "1.35",
                "adminRoles": ["arn:aws:iam::111122223333:role/platform"],
            },
            "nodePools": {
                "system": {"instanceType": "m7i.2xlarge", "min": 2, "max": 3},
                "gpu": {"instanceType": "g6.12xlarge", "min": 0, "max": 4},
            },
        }
    },
    "secrets": {"key": {"secure": "v1:abc"}},
    "storage": {
        "corpus": {"nfs": {"server": "nfs", "path": "/corpus"}},
        "cos": {"s3Compatible": {"endpoint": "http://minio:9000", "bucket": "cos", **_KEYS}},
        "results": {"s3": {"bucket": "example-results", "create": True}},
        "spill": {"scratch": {"size": "20Gi"}},
    },
    "volcano": {
        "queues": {
            "research": {"capability": {"gpu": 12}},
            "small": {"capability": {"gpu": 2}},
            "product": {},
        }
    },
    "ray": {"submit": {"env": {"SITE": "a", "TEAM": "none"}, "deadlineSeconds": 7200}},
    "teams": {
        "product": {"queues": ["product"]},
        "research": {
            "queues": ["research", "small"],
            "stores": ["cos", "results"],
            "readOnlyStores": ["corpus"],
            "submit": {
                "env": {"TEAM": "research", "WANDB_API_KEY": {"secret": "wandb", "key": "key"}}
            },
        },
    },
}


def rendered(**sections):
    (bundle,) = render_loaded(loaded(**merged(PLATFORM, sections))).clusters.values()
    return bundle.manifests


def published_texts(**sections):
    """By namespace."""
    found = (one for one in rendered(**sections) if one.name == PUBLICATION)
    return {one.namespace: str(one.body["data"][KEY]) for one in found}


AWKWARD_WORDS = [
    *("$HOME", "$(HOME)", "$$", "$$(id)", "${PATH}", "`id`", "it's", 'say "hi"', "a  b", ""),
    *("*", "~", "a;b && c | d > e", "back\\slash", "two\nlines", "#", "--", "-n", "héllo 世界"),
]
