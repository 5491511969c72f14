"""An image's name in the mirror."""

from rayfleet.conventions.images import ImageRef
from rayfleet.render.bundle import Data
from rayfleet.render.pod_specs import containers, map_at, pod_templates, ray_cluster_in
from rayfleet.spec.image_mirror import ImageMirrorSpec


def mirrored_image(image: str, mirror: ImageMirrorSpec | None) -> str:
    """An image of a registry that is not mirrored, or one in the mirror, stays as it is."""
    reference = ImageRef.parse(image)
    location = mirror and mirror.locations().get(reference.registry)
    if not (mirror and location) or image.startswith(f"{mirror.registry}/"):
        return image
    return f"{location}/{reference.repository}{image.removeprefix(reference.name)}"


def mirror_containers(body: Data, mirror: ImageMirrorSpec | None) -> None:
    """Edits the image of every container in an object, or in a patch of one."""
    if mirror is None:
        return
    found = [container for template in pod_templates(body) for container in containers(template)]
    for container in (*found, map_at(ray_cluster_in(body), "autoscalerOptions")):
        if isinstance(image := container.get("image"), str):
            container["image"] = mirrored_image(image, mirror)
