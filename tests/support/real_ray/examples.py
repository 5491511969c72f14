"""Runs a stack file's Ray workload as local processes."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from rayfleet.load.stack import load_stack
from tests.support.ray_examples import result_in, workload_in
from tests.support.real_ray.workload import deployed, real_ray, why_ray_cannot_run


@contextmanager
def running(sandbox, path, folder, *objects, **options):
    if reason := why_ray_cannot_run():
        pytest.skip(f"Ray {reason}")
    name, workload = workload_in(path)
    namespace = workload.get("namespace", "default")
    with (
        deployed(sandbox, load_stack(path), *objects),
        real_ray(sandbox, namespace, name, folder, **options) as ray,
    ):
        yield ray
        assert ray.network.attempts_to_leave() == 0


def printed_by(ray, source):
    folder = Path(tempfile.mkdtemp(dir=ray.folder))
    (folder / "main.py").write_text(source)
    return result_in(ray.submit(folder, "python main.py"))
