"""A launch's peak memory, beside that of one users × items matrix of float32.

    python benchmarks/launch_memory.py [--users 40000] [--items 30000] [--interactions 600000]

The study runs in this process, and the peak is that of all its arrays and other Python objects.
"""

import argparse
import tracemalloc

import coldray

STUDY = {
    "scenario": "launch",
    "windows": 2,
    "donors": [{"name": "als", "params": {"factors": 16, "iterations": 2}}],
    "methods": ["linmap"],
    "baseline": "random",
    "features": {"genres": "tags", "price": "number"},
    "tune": False,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("users", 40_000), ("items", 30_000), ("interactions", 600_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    # This imports and compiles all that the study needs.
    coldray.evaluate(*coldray.synthetic(), **STUDY, serial=True, quiet=True)
    tables = coldray.synthetic(size.users, size.items, size.interactions)
    tracemalloc.start()
    coldray.evaluate(*tables, **STUDY, serial=True, quiet=True)
    peak, matrix = tracemalloc.get_traced_memory()[1], 4 * size.users * size.items
    print(f"{peak / 2**20:,.0f} MiB at the peak, {peak / matrix:.1%} of the matrix's {matrix / 2**20:,.0f} MiB")


if __name__ == "__main__":
    main()
