"""What a Ray cluster has to give, and whether that will do for a study."""

import hashlib
import math
import re
import socket
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from time import monotonic
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from coldray.core.needs import Needs
from coldray.errors import InputError
from coldray.study.demands import Capacity, unmet_need
from coldray.study.plan import Plan

# Long enough for an autoscaler to start a node, or to replace a lost one.
PATIENCE_SECONDS = 600.0
_REFRESH_SECONDS, _ANSWER_SECONDS = 5, 60


class Cluster:
    """The live nodes that can run calls. `cpus`, `gpus` and `store` are their totals, the last in bytes."""

    def __init__(self, plan: Plan, most_cpus: int | None) -> None:
        self._plan, self._most_cpus = plan, most_cpus or math.inf
        self._machines: list[Capacity] | None = None
        self._unmet: str | None = None
        # The needs whose optional GPUs were granted. Work that is on its way cannot do without them any more.
        self._granted: set[Needs] = set()
        self._checked: set[str] = set()
        self._measure()
        # An autoscaling cluster may have no worker yet, and then nothing can be known.
        if self._unmet and self._machines:
            raise InputError(self._unmet)
        self._able_at = monotonic()
        self.refuse_other_installs()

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
        """Whether any one node meets these needs."""
        return any(machine.meets(needs) for machine in self._machines or ())

    def refuse_other_installs(self) -> None:
        """Refuse a node whose coldray differs, and would compute other cells under this one's name."""
        describe, hosts = ray.remote(num_cpus=0, max_retries=0)(_describer()), {}
        for node in _working_nodes():
            if node["NodeID"] not in self._checked:
                self._checked.add(node["NodeID"])
                there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
                hosts[describe.options(scheduling_strategy=there).remote()] = node["NodeManagerHostname"]
        for answer in ray.wait(list(hosts), num_returns=len(hosts), timeout=_ANSWER_SECONDS)[0] if hosts else ():
            # A node that gives no answer is left to the check that each task starts with.
            with suppress(ray.exceptions.RayError):
                if (theirs := ray.get(answer)) != installed():
                    raise InputError(
                        f"The Ray node {hosts[answer]} has {theirs}, and this driver has {installed()}. "
                        "Install the same coldray on every node, and run again. No cell of that node's was kept."
                    )

    def _measure(self) -> None:
        nodes = [node["Resources"] for node in _working_nodes()]
        self.cpus = max(1, int(sum(node["CPU"] for node in nodes)))
        self.gpus = sum(node.get("GPU", 0) for node in nodes)
        self.store = sum(node.get("object_store_memory", 0) for node in nodes)
        self._measured_at = monotonic()
        machines = [Capacity(min(n["CPU"], self._most_cpus), n.get("GPU", 0), n.get("memory", 0)) for n in nodes]
        if machines == self._machines:
            return
        at_start, self._machines = self._machines is None, machines
        no_node = "The Ray cluster has no node with a CPU for tasks."
        self._unmet = unmet_need(self._plan, machines, "a Ray node") if machines else no_node
        if not self._unmet and not all(map(self.has, self._granted)):
            self._unmet = "The Ray cluster has lost the GPUs that some work was sent to. Run again to do without them."
        if self._unmet and not (at_start and machines):
            warnings.warn(f"{self._unmet} Waiting up to {PATIENCE_SECONDS:,.0f} s for a node to join.", stacklevel=1)


def node_name() -> str:
    """The name of the node that this worker is on."""
    return f"{socket.gethostname()}/{ray.get_runtime_context().get_node_id()[:8]}"


@cache
def installed() -> str:
    """The version of this process's coldray, with a hash of its source, since two checkouts can share a version."""
    return _describer()()


def _describer() -> Callable[[], str]:
    """A function that travels by value and reads only files, so it runs on a node with any coldray, or with none."""

    def describe() -> str:
        if not (spec := find_spec("coldray")) or not spec.origin:
            return "no coldray"
        root = Path(spec.origin)
        version = "".join(re.findall(r'__version__ = "(.*)"', root.read_text("utf-8")))
        sources = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in root.parent.rglob("[!.]*.py"))
        return f"coldray {version} (source {hashlib.sha256(b''.join(sources)).hexdigest()[:8]})"

    return describe


def _working_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
