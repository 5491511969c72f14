"""What the group of an EKS cluster's viewers may do, by the real API server."""

from rayfleet.render.aws.viewers import VIEWERS_GROUP, render_viewer_access
from rayfleet.spec.aws.eks import EksSpec
from tests.support.aws.stacks import ADMIN, EKS
from tests.support.sandbox import apply, kubectl


def test_viewers_read_nodes_and_custom_resources_and_nothing_secret(sandbox):
    objects = [m.body for m in render_viewer_access(EksSpec(**EKS, viewerRoles=[f"{ADMIN}-2"]))]
    as_viewer = ("--as=someone", f"--as-group={VIEWERS_GROUP}")
    apply(sandbox, *objects)
    try:
        kinds = "nodes,persistentvolumes,rayclusters,rayjobs,queues,podgroups,vcjob"
        kubectl(sandbox, "get", kinds, "--all-namespaces", *as_viewer)
        for refused in (("get", "secrets"), ("delete", "queue", "default", "--dry-run=server")):
            assert "Forbidden" in kubectl(sandbox, *refused, *as_viewer, check=False).stderr
    finally:
        kubectl(sandbox, "delete", *(f"{o['kind']}/{o['metadata']['name']}" for o in objects))
