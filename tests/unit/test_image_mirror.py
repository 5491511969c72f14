"""One setting sends every image through a mirror. tests/e2e holds it against the real charts."""

import json

import pytest

from rayfleet import versions
from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.mirror.charts import DEFAULT_SOURCES, mirrored_values
from rayfleet.render.mirror.images import mirrored_image
from rayfleet.spec.image_mirror import ImageMirrorSpec
from tests.support.mirror import MIRROR, STACK_FILES, images_in, stack_with
from tests.support.stacks import POOLS, loaded, rendered, spec_errors, stack_text

ECR = "111122223333.dkr.ecr.us-east-1.amazonaws.com"
EKS = {
    "region": "us-east-1",
    "version": "1.35",
    "adminRoles": ["arn:aws:iam::111122223333:role/admin"],
}
DIGEST = "@sha256:" + "a" * 64
FILES = pytest.mark.parametrize("path", STACK_FILES, ids=lambda path: path.name)


def clusters(mirror):
    return {"main": {"eks": EKS, "nodePools": POOLS, "imageMirror": mirror}}


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("redis:7", "m.example.com/hub/library/redis:7"),
        ("docker.io/redis", "m.example.com/hub/library/redis"),
        ("index.docker.io/library/redis", "m.example.com/hub/library/redis"),
        ("rayproject/ray:{version}", "m.example.com/hub/rayproject/ray:{version}"),
        (f"quay.io/a/b:1{DIGEST}", f"m.example.com/quay.io/a/b:1{DIGEST}"),
        ("corp.example.com:5000/a", "m.example.com/a"),
        ("nvcr.io/nvidia/cuda:1", "nvcr.io/nvidia/cuda:1"),
        (f"{ECR}/mine:1", f"{ECR}/mine:1"),
        ("m.example.com/hub/a/b", "m.example.com/hub/a/b"),
    ],
)
def test_an_images_name_in_the_mirror(image, expected):
    prefixes = {"docker.io": "hub", "corp.example.com:5000": ""}
    mirror = ImageMirrorSpec(registry="m.example.com", prefixes=prefixes, direct=["nvcr.io"])

    assert mirrored_image(image, mirror) == expected


@FILES
def test_no_object_of_a_stack_pulls_from_a_public_registry(path):
    bundle = render_loaded(stack_with(path, {"registry": MIRROR}))

    for server in bundle.api_servers():
        objects = [manifest.body for manifest in (*server.manifests, *server.propagated)]
        others = {image for image in images_in(objects) if not image.startswith(f"{MIRROR}/")}
        assert {
            image for image in others if ".ecr." not in image and "example" not in image
        } == set()
        for release in server.charts:
            assert MIRROR in json.dumps(release.values, default=str), release.name


@FILES
def test_the_checks_say_the_same_with_a_mirror(path):
    def findings(mirror):
        found = check_stack(stack_with(path, mirror), Review(("baseline", "production")))
        return sorted((finding.rule, finding.severity, finding.object) for finding in found)

    assert findings({"registry": MIRROR}) == findings(None)


def test_every_pinned_chart_has_its_images_listed():
    charts = {one.name for one in vars(versions).values() if isinstance(one, versions.PinnedChart)}

    assert charts == DEFAULT_SOURCES.keys()


def test_what_the_user_names_in_a_patch_or_in_values_is_mirrored_too():
    sidecar = {"name": "proxy", "image": "nginx:1"}
    spec = {
        "headGroupSpec": {"template": {"spec": {"containers": [sidecar]}}},
        "autoscalerOptions": {"image": "ghcr.io/me/scaler:1"},
    }
    ray = {"clusters": {"a": {"version": "2.58.0", "image": "me/app:1", "patch": {"spec": spec}}}}
    mirror = {"registry": MIRROR}

    assert set(images_in(rendered("RayCluster", ray=ray, clusters=clusters(mirror)))) == {
        f"{MIRROR}/docker.io/me/app:1",
        f"{MIRROR}/docker.io/library/nginx:1",
        f"{MIRROR}/ghcr.io/me/scaler:1",
    }
    for own, expected in (("me/op", f"{MIRROR}/docker.io/me/op"), (f"{ECR}/op", f"{ECR}/op")):
        values = {"image": {"repository": own}}
        found = mirrored_values(versions.KUBERAY_CHART, values, ImageMirrorSpec(**mirror))
        assert found == {"image": {"repository": expected}}


def test_nodes_may_fill_an_ecr_cache_and_nothing_else():
    def node_policies(mirror):
        resources = render_loaded(loaded(clusters=clusters(mirror))).aws["us-east-1"].resources
        inline = (r for r in resources if r.type.endswith(":RolePolicy") and "node-role" in r.name)
        return [policy.inputs["policy"].data["Statement"] for policy in inline]

    ((statement,),) = node_policies(
        {"registry": ECR, "prefixes": {"docker.io": "hub"}, "direct": ["nvcr.io"]}
    )

    assert statement["Action"] == ["ecr:BatchImportUpstreamImage", "ecr:CreateRepository"]
    prefix = "arn:aws:ecr:us-east-1:111122223333:repository/"
    paths = {arn.removeprefix(prefix) for arn in statement["Resource"]}
    assert {"hub/*", "quay.io/*", "registry.k8s.io/*"} <= paths
    assert not {"*", "nvcr.io/*", "docker.io/*"} & paths
    assert node_policies({"registry": MIRROR}) == []


@pytest.mark.parametrize(
    ("mirror", "words"),
    [
        ({"registry": "https://mirror.example.com"}, "with no https://"),
        ({"registry": "mirror"}, "not a valid registry"),
        ({"registry": MIRROR, "prefixes": {"docker.io": "hub/"}}, "not a valid prefix"),
        ({"registry": MIRROR, "prefixes": {"quay.io": "q"}, "direct": ["quay.io"]}, "Keep one"),
        ({"registry": ECR}, "Add nvcr.io to direct"),
    ],
)
def test_a_mirror_that_cannot_work_is_refused(mirror, words):
    (finding,) = spec_errors(stack_text(clusters=clusters(mirror)))

    assert words in str(finding)
