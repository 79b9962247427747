"""A launch and a variance study on a local Ray cluster of one node with one CPU, and of two.

COLDRAY_DATA=... python benchmarks/nodes.py

The time is that of the whole `evaluate`, on workers that have started.
"""

import os
import tempfile
import time
from pathlib import Path

from harness import real_tables

import coldray

STUDIES = {
    "launch": ("online-retail", {"scenario": "launch"}),
    "variance study": (
        "ml-latest-small",
        {"seeds": 4, "repeats": 2, "tune": False, "methods": ["linmap", "knn_score_avg"]},
    ),
}
WARM_UP = {"scenario": "launch", "windows": 2, "visits": 100, "quiet": True}

seconds = {name: [] for name in STUDIES}
with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
    # These keep the cluster on loopback, and Ray reads them as it is imported.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ |= {"HOME": folder, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    os.environ |= {"RAY_USAGE_STATS_REPORT_URL": "file:///dev/null", "RAY_worker_niceness": "0"}
    import ray
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        for node in range(2):
            options = {} if node else {"include_dashboard": False}
            cluster.add_node(
                num_cpus=1, object_store_memory=2**30, memory=8 * 2**30, temp_dir=f"{folder}/{node}", **options
            )
            ray.init(cluster.address, ignore_reinit_error=True, logging_level="ERROR")
            cluster.wait_for_nodes()
            coldray.evaluate(*coldray.synthetic(300, 240, 6_000), **WARM_UP)
            for name, (dataset, settings) in STUDIES.items():
                start = time.perf_counter()
                coldray.evaluate(*real_tables(dataset), **settings, quiet=True)
                seconds[name].append(time.perf_counter() - start)
    finally:
        ray.shutdown()
        cluster.shutdown()
for name, (one, two) in seconds.items():
    print(f"{name}: {one:.0f} s on one node and {two:.0f} s on two, {one / two:.2f} times as fast")
