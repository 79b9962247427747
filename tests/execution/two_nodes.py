"""A Ray cluster of two one-CPU nodes. It prints its addresses, and kills the second node on a line of input."""

import json
import os
import socket
import sys
import tempfile

from ray.cluster_utils import Cluster


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


port = free_port()
with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
    # A job finds its cluster by the address file in this folder. Without one, it takes any Ray on the machine.
    os.environ["RAY_TMPDIR"] = folder
    cluster = Cluster()
    try:
        shape = {"num_cpus": 1, "object_store_memory": 200 * 2**20, "memory": 2 * 2**30}
        impatient = {"health_check_period_ms": 500, "health_check_failure_threshold": 4}
        os.environ["NODE_NAME"] = "head"
        cluster.add_node(
            **shape,
            temp_dir=f"{folder}/ray",
            dashboard_agent_listen_port=free_port(),
            include_dashboard=True,
            dashboard_port=port,
            _system_config=impatient,
        )
        os.environ["NODE_NAME"] = "second"
        second = cluster.add_node(**shape, temp_dir=f"{folder}/b", dashboard_agent_listen_port=free_port())
        print(json.dumps({"ray": cluster.address, "jobs": f"http://127.0.0.1:{port}"}), flush=True)
        for _ in sys.stdin:
            cluster.remove_node(second, allow_graceful=False)
            print("killed", flush=True)
    finally:
        cluster.shutdown()
