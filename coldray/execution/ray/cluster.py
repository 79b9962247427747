"""What a Ray cluster has to give, and whether that will do for a study."""

import math
import warnings
from time import monotonic

import ray

from coldray.core.needs import Needs
from coldray.errors import InputError
from coldray.study.demands import Capacity, unmet_need
from coldray.study.plan import Plan

# Long enough for an autoscaler to start a node, or to replace a lost one.
PATIENCE_SECONDS = 600.0
_REFRESH_SECONDS = 5


class Cluster:
    """`cpus`, `gpus` and `store` are the totals of the live nodes, the last in bytes of the object store."""

    def __init__(self, plan: Plan, most_cpus: int | None) -> None:
        self._plan, self._most_cpus = plan, most_cpus or math.inf
        self._machines: list[Capacity] | None = None
        self._unmet: str | None = None
        # The needs whose optional GPUs were granted. Work that is on its way cannot do without them any more.
        self._granted: set[Needs] = set()
        self._measured_at = self._able_at = -math.inf
        self._measure()
        # An autoscaling cluster may have no worker yet, and then nothing can be known.
        if self._unmet and self._machines:
            raise InputError(self._unmet)
        self._able_at = monotonic()

    def refresh(self) -> None:
        """Look again if it is time to, and give up on a cluster that has long been unable to place some work."""
        if monotonic() - self._measured_at < _REFRESH_SECONDS:
            return
        self._measure()
        if not self._unmet:
            self._able_at = monotonic()
        elif monotonic() - self._able_at > PATIENCE_SECONDS:
            raise InputError(f"{self._unmet} No node came in {PATIENCE_SECONDS:,.0f} s. The finished cells are saved.")

    def grant(self, needs: Needs) -> Needs:
        """What to set aside for some work: its optional GPUs too, if a node has them beside all else that it needs."""
        if not needs.optional_gpus or not self.has(needs.at_best()):
            return needs
        self._granted.add(needs.at_best())
        return needs.at_best()

    def has(self, needs: Needs) -> bool:
        """Whether any one node meets them."""
        return any(machine.meets(needs) for machine in self._machines or ())

    def _measure(self) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        self.cpus = max(1, int(sum(node["CPU"] for node in nodes)))
        self.gpus = sum(node.get("GPU", 0) for node in nodes)
        self.store = sum(node.get("object_store_memory", 0) for node in nodes)
        self._measured_at = monotonic()
        machines = [Capacity(min(n["CPU"], self._most_cpus), n.get("GPU", 0), n.get("memory", 0)) for n in nodes]
        if machines == self._machines:
            return
        at_start, self._machines = self._machines is None, machines
        no_node = "The Ray cluster has no node with a CPU for tasks."
        self._unmet = unmet_need(self._plan, machines, "the largest Ray node") if machines else no_node
        if not self._unmet and not all(map(self.has, self._granted)):
            self._unmet = "The Ray cluster has lost the GPUs that some work was sent to. Run again to do without them."
        if self._unmet and not (at_start and machines):
            warnings.warn(f"{self._unmet} Waiting up to {PATIENCE_SECONDS:,.0f} s for a node to join.", stacklevel=1)
