"""Every fit diagnosis of one workload, for the rules and for `rayfleet plan`."""

from rayfleet.checks.faults.fit.beside_platform import beside_platform_faults
from rayfleet.checks.faults.fit.demands import demand_faults
from rayfleet.checks.faults.fit.gangs import gang_faults
from rayfleet.checks.faults.fit.pods import pod_faults
from rayfleet.checks.faults.fit.queues import queue_faults
from rayfleet.checks.faults.fit.quotas import quota_faults

DIAGNOSES = (
    pod_faults,
    gang_faults,
    beside_platform_faults,
    queue_faults,
    quota_faults,
    demand_faults,
)
