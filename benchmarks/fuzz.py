"""Damage small tables of every format at random, and read them under a cap on memory and time.

Each must give a dataset or an InputError. Any other end is printed with its seed, and the exit status is then 1.
"""

import argparse
import gzip
import io
import json
import random
import resource
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from coldray.errors import InputError
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.load import load_dataset

GIB, SECONDS = 4, 30
PIECES = [
    *(bytes([byte]) for byte in b"\"'\\,;:|\t\n\r []{}\0\xff.-$=0"),
    *(b"null", b"NaN", b"1e999", b"9" * 30, b"\\ud800", b"[" * 500, b'{"a":' * 40, b"\xef\xbb\xbf", b"\xe2\x80\xa8"),
    *(b":token_seq", b":float_seq", b"item_id", b"user_id", b"true", b"[]", b"{}", b'"":', b"sep=;\n", b"2020-13-01"),
]
LOG = pd.DataFrame([(u, 101 + (u * 5 + n) % 24, 1 + n, 1_700_000_000 + n) for u in range(12) for n in range(4)])
LOG.columns = ["user_id", "item_id", "rating", "timestamp"]
ITEMS = pd.DataFrame(
    {"item_id": range(101, 125), "tags": ["a|b", "c", "b"] * 8, "price": ["$2.5", "$3", "$1,200.5"] * 8}
)


def originals():
    """By name: what the file is in the study, its bytes, and its keys."""
    vector = {"type": 0, "size": 3, "indices": [1], "values": [0.5]}
    records = [{"item_id": i, "d": {"tags": [{"n": f"t{i % 3}"}], "p": i / 2}, "v": vector} for i in ITEMS["item_id"]]
    lists = LOG.groupby("user_id")["item_id"].agg(list)
    wide = ITEMS.join(pd.DataFrame(np.eye(24, 4, dtype=int)).add_prefix("g_"))
    np.save(array := io.BytesIO(), np.arange(48.0).reshape(24, 2))
    texts = {
        "log.csv": ("interactions", LOG.assign(event=["view", "buy"] * 24).to_csv(index=False), {}),
        "bare.csv": ("interactions", LOG.to_csv(index=False, header=False), {}),
        "log.txt": ("interactions", LOG.to_string(index=False), {}),
        "log.dat": ("interactions", LOG.to_csv(index=False).replace(",", "::"), {}),
        "log.jsonl": ("interactions", LOG.to_json(orient="records", lines=True), {}),
        "log.json": ("interactions", LOG.to_json(orient="records"), {}),
        "lists.csv": ("interactions", lists.to_csv(), {}),
        "lists.txt": (
            "interactions",
            "".join(f"{u} {' '.join(map(str, i))}\n" for u, i in lists.items()),
            {"format": "lists"},
        ),
        "items.jsonl": ("items", "\n".join(map(json.dumps, records)), {}),
        "printed.json": ("items", "\n".join(map(repr, records)), {}),
        "written.csv": ("items", pd.DataFrame(records).to_csv(index=False), {}),
        "a.item": (
            "items",
            "item_id:token\tc:token_seq\tv:float_seq\n" + "".join(f"{i}\ta b{i % 2}\t1 2\n" for i in ITEMS["item_id"]),
            {},
        ),
        "items.tsv": ("items", ITEMS.to_csv(index=False, sep="\t", quoting=1), {}),
        "wide.csv": ("items", wide.join(pd.DataFrame(np.eye(24, 4) / 3).add_prefix("e")).to_csv(index=False), {}),
        "long.csv": ("items", pd.concat([ITEMS, ITEMS.assign(tags="z")]).to_csv(index=False), {"long": True}),
        "pairs.csv": (
            "items",
            ITEMS.melt("item_id").to_csv(index=False),
            {"long": {"key": "variable", "value": "value"}},
        ),
        "ids.txt": ("ids", "\n".join(map(str, ITEMS["item_id"])), {}),
    }
    binary = {
        "v.npy": ("path", array.getvalue(), {}),
        "items.parquet": ("items", pd.DataFrame(records).to_parquet(), {}),
    }
    return {name: (what, content.encode(), keys) for name, (what, content, keys) in texts.items()} | binary


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at = rng.randrange(min(len(content), rng.choice([80, 10**9])) + 1)
        end = at + rng.choice([0, 0, 1, 1, 5, 40, 10**9] if rng.random() < 0.3 else [0, 1])
        content = content[:at] + rng.choice([*PIECES, b"", content[at : at + 30] * 3]) + content[end:]
    return content


def read_case(seed, files, folder):
    rng = random.Random(seed)
    name = rng.choice(sorted(files))
    what, content, keys = files[name]
    content = damaged(content, rng)
    if rng.random() < 0.1:
        name, content = (
            f"{name}.gz",
            rng.choice([bytes, lambda packed: damaged(packed, rng)])(gzip.compress(content, mtime=0)),
        )
    (path := folder / name).write_bytes(content)
    data = {"interactions": LOG, "items": ITEMS}
    if what in data:
        others = [{}, {}, {}, {"bad_rows": "skip"}, {"quote": None}, {"escape": "\\"}, dict.fromkeys(keys)]
        data[what] = {"path": str(path), **keys, **rng.choice(others)}
    else:
        data["features"] = {"v": {"kind": "vector", "path": folder / "whole.npy", what: path}}
    try:
        load_dataset(DataSettings(**data), need_time=False, want_time=True)
    finally:
        path.unlink()


def out_of_time(*_):
    raise SystemExit(f"A case took over {SECONDS} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=5_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (GIB << 30, GIB << 30))
    signal.signal(signal.SIGALRM, out_of_time)
    files, ends = originals(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "whole.npy").write_bytes(files["v.npy"][1])
        for seed in range(options.first, options.first + options.cases):
            signal.alarm(SECONDS)
            try:
                read_case(seed, files, Path(folder))
                ends["results"] += 1
            except InputError:
                ends["clear errors"] += 1
            except Exception:
                ends["crashes"] += 1
                print(f"seed {seed}: {traceback.format_exc(limit=-3)}", flush=True)
    print(", ".join(f"{ends[end]:,} {end}" for end in ("results", "clear errors", "crashes")))
    sys.exit(bool(ends["crashes"]))


if __name__ == "__main__":
    main()
