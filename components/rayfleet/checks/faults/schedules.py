"""Faults in the schedule of a RayCronJob or a Volcano CronJob."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.rule import Fault, error
from rayfleet.spec.cron import is_time_zone, schedule_fault
from rayfleet.spec.problems import shown


def schedule_faults(spec: Field) -> Iterator[Fault]:
    schedule, zone = spec["schedule"].text(), spec["timeZone"].text()
    if schedule is not None and "TZ" in schedule:
        yield error(spec["schedule"], "schedule has a TZ or CRON_TZ.", "Move the zone to timeZone.")
    elif schedule is not None and (fault := schedule_fault(schedule)):
        yield error(
            spec["schedule"],
            f"schedule {shown(schedule)} is not a cron expression: {fault}.",
            'Write it like "0 3 * * mon-fri".',
        )
    if zone is not None and not is_time_zone(zone):
        yield error(
            spec["timeZone"],
            f"timeZone {shown(zone)} is unknown.",
            "Use a name like Europe/Berlin or UTC.",
        )
