"""Images as one tar stream in the format of `docker save`, which containerd imports."""

import hashlib
import io
import json
import platform
import tarfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO

from rayfleet.sandbox.errors import SandboxError
from rayfleet.sandbox.images.catalogue import BASE_LAYERS, IMAGES, Image, find_image, full_name
from rayfleet.sandbox.images.layers import CONDA_PREFIX, PackedLayer, packed

_PATH = f"/usr/local/bin:{CONDA_PREFIX}/bin:/usr/bin:/usr/sbin"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_BUFFER_BYTES = 2**20


@dataclass(frozen=True)
class BuiltImage:
    layers: tuple[PackedLayer, ...]
    config: bytes

    @property
    def id(self) -> str:
        return hashlib.sha256(self.config).hexdigest()


def build_images(names: Iterable[str]) -> dict[str, BuiltImage]:
    """The images by full name. Only layers that the cache lacks are built."""
    built = {}
    for name in names:
        if not (image := find_image(name)):
            raise SandboxError(
                f"The sandbox cannot build the image {name}. It builds rayproject/ray:VERSION, "
                f"{', '.join(IMAGES)}."
            )
        built[full_name(name)] = build_image(image)
    return built


def build_image(image: Image) -> BuiltImage:
    layers = tuple(map(packed, (*BASE_LAYERS, *image.layers)))
    environment = {"PATH": _PATH, "LANG": "C.UTF-8", **image.environment}
    config = {
        "os": "linux",
        "architecture": _ARCHITECTURES.get(platform.machine(), platform.machine()),
        "config": {
            "Entrypoint": image.entrypoint,
            "Env": [f"{name}={value}" for name, value in environment.items()],
            "User": image.user,
            "WorkingDir": image.working_folder,
        },
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer.sha256}" for layer in layers]},
    }
    return BuiltImage(layers, json.dumps(config).encode())


def write_archive(images: Mapping[str, BuiltImage], output: IO[bytes]) -> None:
    """Writes the images to `output`, with each shared layer once."""
    manifest = [
        {
            "RepoTags": [name],
            "Config": f"{image.id}.json",
            "Layers": [f"{layer.sha256}.tar" for layer in image.layers],
        }
        for name, image in images.items()
    ]
    texts = {f"{image.id}.json": image.config for image in images.values()}
    texts["manifest.json"] = json.dumps(manifest).encode()
    layers = {layer.sha256: layer.file for image in images.values() for layer in image.layers}
    with tarfile.open(fileobj=output, mode="w|", bufsize=_BUFFER_BYTES) as archive:
        archive.copybufsize = _BUFFER_BYTES  # type: ignore[attr-defined]
        for sha256, file in layers.items():
            archive.add(file, f"{sha256}.tar")
        for name, text in texts.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
