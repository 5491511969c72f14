"""The causes that the diagnosis can name. docs/why.md has a row for each."""

from enum import Enum


class Cause(Enum):
    """Each value completes a sentence about the workload. Where several apply, the earlier one
    comes first, so what time cannot mend stands before what it can."""

    UPGRADE = "has not finished its upgrade"
    INVALID_SPEC = "cannot start: KubeRay refuses its spec"
    SUSPENDED = "is suspended"

    OOM_KILLED = "fails: the kernel killed a container for its memory"
    RAY_OOM = "fails: Ray killed its work for lack of memory"
    DEADLINE = "has failed: it ran out of time"
    RUNTIME_ENV = "has failed: its runtime environment could not be set up"
    PROGRAM_FAILED = "has failed: its program ended with an error"
    SUBMISSION_FAILED = "has failed: it could not be submitted to Ray, or lost its cluster"
    STOPPED = "was stopped"

    NO_QUEUE = "cannot start: its queue does not exist"
    QUEUE_CLOSED = "waits: its queue admits nothing"
    QUEUE_TOO_SMALL = "cannot start: it is larger than its queue"
    SELECTOR = "cannot be placed: no node has the labels that it selects"
    TAINT = "cannot be placed: it does not tolerate a taint"
    RESOURCE_NOT_OFFERED = "cannot be placed: no node offers a resource that it requests"
    POD_TOO_LARGE = "cannot be placed: a pod is larger than any node"
    GANG_TOO_LARGE = "cannot start: it is larger than all the nodes that it may use"
    POD_REFUSED = "cannot start: the API server refuses its pods"
    NO_CLUSTER = "cannot start: the Ray cluster that it selects does not exist"
    IMAGE = "cannot start: its image cannot be pulled"
    MISSING_REFERENCE = "cannot start: something that its pods refer to is missing"
    CLAIM = "waits for a volume"
    CANNOT_RUN = "cannot start: the node cannot run a container"
    CRASH = "fails: a container exits"
    DEMAND_TOO_LARGE = "waits inside Ray: no pod of its cluster can meet a demand"
    DEMAND_EXCEEDS_CLUSTER = "waits inside Ray: it asks for more than its cluster can have"
    SERVE_FAILED = "fails: a Serve application does not run"

    RESOURCE_QUOTA = "waits: the namespace's quota is used up"
    KUEUE_QUOTA = "waits: its quota in Kueue is in use"
    KUEUE_ADMISSION = "waits: Kueue has not admitted it"
    QUEUE_FULL = "waits: its queue is full"
    QUEUE_SHARE = "waits: its queue has its share of the cluster"
    GATED = "waits: a scheduling gate holds its pods"
    LAUNCH_FAILED = "waits: new nodes could not be started"
    NODES_COMING = "waits for nodes that are on their way"
    POOL_AT_MAX = "waits: its pool is full, and at its maximum"
    NODE_UNAVAILABLE = "waits: nodes that suit it are cordoned or not ready"
    CONSTRAINT = "waits: no node meets its placement constraints"
    NO_SCALE_UP = "waits for nodes, and none is on its way"
    NODES_FULL = "waits: the nodes have no room for it"
    DEPENDENCY = "waits: a task depends on another"
    EVICTED = "has lost pods to an eviction"
    PROBE = "is not ready: a probe fails"
    NO_CONTROLLER = "waits: a controller has not acted on it"

    STARTING = "is starting"
    RUNNING = "is running"

    @property
    def id(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def rank(self) -> int:
        return list(Cause).index(self)
