import pytest

from rayfleet.conventions import names
from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.version_numbers import find_version, minor_of, parse_version, version_of
from rayfleet.wording import listed

DIGEST = "sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("reference", "parts", "full_name"),
    [
        ("redis", ("redis", "", ""), "docker.io/library/redis"),
        ("rayproject/ray:2.58.0", ("rayproject/ray", "2.58.0", ""), "docker.io/rayproject/ray"),
        ("localhost:5000/ray", ("localhost:5000/ray", "", ""), "localhost:5000/ray"),
        (f"a.example:443/b/c:1@{DIGEST}", ("a.example:443/b/c", "1", DIGEST), "a.example:443/b/c"),
        (f"a.example/c@{DIGEST}", ("a.example/c", "", DIGEST), "a.example/c"),
    ],
)
def test_image_references(reference, parts, full_name):
    image = ImageRef.parse(reference)
    assert (image, image.full_name) == (parts, full_name)


def test_versions():
    assert parse_version("v1.34.1-eks-3025e55") == (1, 34, 1)
    assert parse_version("2.9") < parse_version("2.10") == (2, 10, 0)
    assert parse_version("nightly.2.58") is parse_version(None) is None
    assert find_version("go version go1.26.1 linux/amd64") == (1, 26, 1)
    assert (minor_of("1.35"), minor_of("2.35")) == (35, None)
    with pytest.raises(ValueError, match="latest"):
        version_of("latest")


def test_names_at_their_limits():
    assert names.is_dns_label("a" * 63)
    assert not any(map(names.is_dns_label, ("a" * 64, "a-", "A", "a\n", "")))
    assert names.is_dns_subdomain("a" * 253)
    assert not names.is_dns_subdomain("a" * 254)
    assert all(map(names.is_label_value, ("", "A_b.c", "a" * 63)))
    assert names.is_label_key("ray.io/Group")
    assert not any(map(names.is_label_key, ("ray.io/", "/a", "Ray.io/a", "a" * 64)))


def test_lists_in_messages():
    assert listed("abab") == "a, b"
    assert listed("abcd", 2) == "a, b and 2 more"
    assert listed("abcd", 2, joint=" + ") == "a + b + 2 more"
    assert (listed([]), listed([], empty="none")) == ("", "none")
