"""Whether the nodes of a cluster have the driver's coldray. Another would compute other cells under its name."""

import socket
from collections.abc import Callable
from functools import cache

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from coldray.errors import InputError

_ANSWER_SECONDS = 60


def _describer() -> Callable[[], str]:
    """A nested function travels by value, so this one also runs on a node with an older coldray, or with none."""

    def describe() -> str:
        import hashlib
        import pathlib

        try:
            import coldray
        except ImportError:
            return "no coldray"
        # Two checkouts can share a version.
        files = pathlib.Path(coldray.__file__).parent.rglob("[!.]*.py")
        sources = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
        return f"coldray {coldray.__version__} (source {hashlib.sha256(b''.join(sources)).hexdigest()[:8]})"

    return describe


@cache
def installed() -> str:
    """This process's coldray."""
    return _describer()()


def require(drivers: str) -> None:
    """Each call starts with this, since a node can join, and be given work, before the driver has seen it."""
    if installed() != drivers:
        raise RuntimeError(f"its worker has {installed()}, and the driver has {drivers}")


class Installs:
    def __init__(self) -> None:
        self._asked: set[str] = set()

    def refuse_others(self) -> None:
        """Ask each node that can run calls, once. One that gives no answer is left to `require`."""
        working = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        nodes = {node["NodeID"]: node["NodeManagerHostname"] for node in working if node["NodeID"] not in self._asked}
        if not nodes:
            return
        self._asked |= nodes.keys()
        describe = ray.remote(num_cpus=0, max_retries=0)(_describer())
        hosts = {
            describe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote(): host
            for node, host in nodes.items()
        }
        for answer in ray.wait(list(hosts), num_returns=len(hosts), timeout=_ANSWER_SECONDS)[0]:
            try:
                theirs = ray.get(answer)
            except ray.exceptions.RayError:
                continue
            if theirs != installed():
                raise InputError(
                    f"The Ray node {hosts[answer]} has {theirs}, and this driver has {installed()}. "
                    "Install the same coldray on every node, and run again. No cell of that node's was kept."
                )


def node_name() -> str:
    """Of the node that this worker is on."""
    return f"{socket.gethostname()}/{ray.get_runtime_context().get_node_id()[:8]}"
