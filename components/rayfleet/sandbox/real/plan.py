"""The plan for a stack file, with the images that its pods need on real nodes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rayfleet.graph.loaded import render_loaded
from rayfleet.load.loaded import LoadedStack
from rayfleet.render.bundle import ClusterBundle, Data
from rayfleet.render.publication import KEY, is_publication, parse_publication
from rayfleet.render.submit.fresh import fresh_job
from rayfleet.render.submit.request import Shape
from rayfleet.sandbox.errors import announce
from rayfleet.sandbox.images.catalogue import find_image, images_in
from rayfleet.sandbox.plan import REAL_CONTEXT, Plan, plan_for


def plan_with_images(stack: LoadedStack, charts: Path | None = None) -> Plan:
    plan = plan_for(stack.spec)
    if REAL_CONTEXT not in plan or not plan[REAL_CONTEXT].real:
        return plan
    (bundle,) = render_loaded(stack).clusters.values()
    named = images_in([manifest.body for manifest in bundle.manifests])
    named |= images_in(list(_submitted_jobs(bundle)))
    known = sorted(filter(find_image, named))
    if unknown := sorted(named.difference(known)):
        announce(
            f"The sandbox cannot build {', '.join(unknown)}, and its nodes reach no registry. "
            "Their pods will wait until you run `rayfleet sandbox load` on a `docker save` file."
        )
    return {REAL_CONTEXT: replace(plan[REAL_CONTEXT], images=known, charts=charts)}


def _submitted_jobs(bundle: ClusterBundle) -> Iterator[Data]:
    """What `rayfleet submit` would make for each team, with and without GPUs."""
    for manifest in (one for one in bundle.manifests if is_publication(one.kind, one.name)):
        publication = parse_publication(str(manifest.body["data"][KEY]))
        for gpus in (0, 1) if publication.team else ():
            objects, _ = fresh_job("any", "any", Shape(gpus, stores=()), publication, bundle.nodes)
            yield objects.workload.body
