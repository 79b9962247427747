"""A launch's time as its log grows tenfold, and its peak memory beside that of one users × items matrix of float32.

python benchmarks/launch_scale.py [--users 40000] [--items 30000] [--interactions 600000]

The sizes are of the larger log. The study runs in this process, and the peak is that of all its Python objects and
arrays.
"""

import argparse
import time
import tracemalloc

import coldray

STUDY = {"scenario": "launch", "windows": 2, "donors": ["als"], "methods": ["live"], "tune": False, "serial": True}


def seconds(tables):
    start = time.process_time()
    coldray.evaluate(*tables, **STUDY, quiet=True)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("users", 40_000), ("items", 30_000), ("interactions", 600_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes = list(vars(parser.parse_args()).values())
    # This imports and compiles all that the study needs.
    seconds(coldray.synthetic(300, 240, 6_000))
    small, large = coldray.synthetic(*(size // 10 for size in sizes)), coldray.synthetic(*sizes)
    tenth, whole = seconds(small), seconds(large)
    print(f"{tenth:.1f} s, and {whole:.1f} s for ten times the users, items and events: {whole / tenth:.1f} times")
    tracemalloc.start()
    seconds(large)
    peak, matrix = tracemalloc.get_traced_memory()[1], 4 * sizes[0] * sizes[1]
    print(f"{peak / 2**20:,.0f} MiB at the peak, {peak / matrix:.1%} of the matrix's {matrix / 2**20:,.0f} MiB")


if __name__ == "__main__":
    main()
