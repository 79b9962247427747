"""Random tables, written in each format and shape and read back."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from coldray.errors import InputError
from coldray.ingest.io import files
from coldray.ingest.io.formats import text_lines
from coldray.limits import LIMITS
from tests.ingest.pasting import events, feature, load

TAGS = ["a", "Café", "日本", "x-1", "007", "=B1", "it's", "2020-01-01"]
WORDS = [*TAGS, 'say "hi"', "a,b", "semi;colon", "back\\slash", "{", "]"]


def _zipped(content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("inner", content)
    return archive.getvalue()


PACKERS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": partial(pa.compress, codec="zstd", asbytes=True),
    ".zip": _zipped,
    ".lz4": partial(pa.compress, codec="lz4", asbytes=True),
}


class Case:
    """A random pair of tables, and a place to write them with one compression."""

    def __init__(self, seed, folder):
        self.rng, self.folder, self.suffix = (rng := np.random.default_rng(seed)), folder, list(PACKERS)[seed]
        ids = [["{}", "{:04}", "B{}X"][seed % 3].format(n) for n in rng.choice(999, rng.integers(8, 25), replace=False)]
        self.items = pd.DataFrame(
            {
                "item_id": ids,
                "tags": [sorted(rng.choice(TAGS, rng.integers(1, 4), replace=False).tolist()) for _ in ids],
                "title": [" ".join(rng.choice(WORDS, 3)) for _ in ids],
                "price": [None if at == 3 else rng.integers(1, 9999) / 100 for at in range(len(ids))],
            }
        )
        self.vectors = rng.normal(size=(len(ids), rng.integers(4, 13))).astype(np.float32)
        rows = rng.integers(40, 90)
        self.log = pd.DataFrame(
            {
                "user_id": [f"u{n}" for n in rng.integers(12, size=rows)],
                "item_id": rng.choice(ids, rows),
                "rating": rng.integers(1, 11, rows) / 2,
                "timestamp": rng.integers(10**9, 2 * 10**9, rows),
            }
        )

    def write(self, name, content):
        (path := self.folder / (name + self.suffix)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(PACKERS[self.suffix](content if isinstance(content, bytes) else content.encode()))
        return str(path)

    def csv(self, table, name="table.csv", **options):
        return self.write(name, table.to_csv(index=False, **options))

    def json(self, table, name="table.jsonl", spell=json.dumps):
        records = [{key: cell for key, cell in row.items() if cell == cell} for row in table.to_dict("records")]
        return self.write(name, "\r\n".join(map(spell, records)))

    def parts(self, table, write, suffix):
        for at, rows in enumerate(np.array_split(np.arange(len(table)), 3)):
            write(table.iloc[rows], f"parts/part-{at}{suffix}")
        (self.folder / "parts" / "_SUCCESS").touch()
        return str(self.folder / "parts")

    def parquet(self, table, name="table.parquet"):
        return self.write(name, table.to_parquet())

    def npy(self, array, name):
        np.save(saved := io.BytesIO(), array)
        return self.write(name, saved.getvalue())

    def shuffled(self, table):
        return table.sample(frac=1, random_state=self.rng)

    @property
    def flat(self):
        return self.items.assign(tags=self.items["tags"].map("|".join))

    @property
    def nested(self):
        rows = self.items.to_dict("records")
        return self.items[["item_id"]].assign(
            d=[{"tags": r["tags"], "e": {"title": r["title"], "price": r["price"]}} for r in rows]
        )

    @property
    def by_user(self):
        return self.log.groupby("user_id").agg(list).reset_index()


@pytest.fixture(params=range(len(PACKERS)))
def case(request, tmp_path, monkeypatch):
    # Batches this small disagree about the columns and their types.
    monkeypatch.setattr(text_lines, "_BATCH_ROWS", 3)
    return Case(request.param, tmp_path)


def recbole(table, *types):
    return table.set_axis([f"{name}:{kind}" for name, kind in zip(table, types, strict=True)], axis=1)


LOGS = {
    "json lines": lambda c: c.json(c.log),
    "json lines under another name": lambda c: c.json(c.log, "log.txt"),
    "a json list": lambda c: c.write("log.json", c.log.to_json(orient="records", indent=1)),
    "recbole": lambda c: c.csv(recbole(c.log, "token", "token", "float", "float"), "a.inter", sep="\t"),
    "spaces": lambda c: c.csv(c.log, "log.txt", sep=" "),
    "aligned": lambda c: c.write("log.txt", c.log.to_string(index=False)),
    "parquet": lambda c: c.parquet(c.log),
    "csv parts": lambda c: c.parts(c.log, c.csv, ".csv"),
    "json parts": lambda c: c.parts(c.log, c.json, ".json"),
    "parquet parts": lambda c: c.parts(c.log, c.parquet, ".parquet"),
    "files joined end to end": lambda c: c.write(
        "log.csv", c.log[:9].to_csv(index=False) + c.log[9:].to_csv(index=False)
    ),
    "lists in a frame": lambda c: c.by_user,
    "lists in json": lambda c: c.json(c.by_user),
    "lists in csv": lambda c: c.csv(c.by_user),
}


@pytest.mark.parametrize("write", LOGS.values(), ids=LOGS)
def test_interactions_come_back(case, write):
    dataset = load({"interactions": write(case), "items": case.items}, need_time=True)
    assert events(dataset) == sorted(map(tuple, case.log.assign(timestamp=case.log["timestamp"] * 10**6).to_numpy()))


def test_lists_per_user_come_back(case):
    lines = [" ".join([user, *items]) for user, items in case.by_user[["user_id", "item_id"]].to_numpy()]
    file = {"path": case.write("train.txt", "\n".join([*lines, "", "alone"])), "format": "lists"}
    dataset = load({"interactions": file, "items": case.items})
    assert [event[:2] for event in events(dataset)] == sorted(map(tuple, case.log[["user_id", "item_id"]].to_numpy()))
    assert dataset.reading.dropped == {"rows with no item": 1}


def properties(case):
    rows = case.items.melt("item_id", var_name="k", value_name="v").explode("v").dropna()
    return {"path": case.csv(case.shuffled(rows)), "long": {"key": "k", "value": "v"}}


CATALOGUES = {
    "json lines": lambda c: c.json(c.items),
    "python lines": lambda c: c.json(c.items, spell=repr),
    "prices of two types": lambda c: c.json(
        c.items.assign(price=[str(p) if at % 5 else p for at, p in enumerate(c.items["price"])])
    ),
    "recbole": lambda c: c.csv(
        recbole(c.items.assign(tags=c.items["tags"].map(" ".join)), "token", "token_seq", "token_seq", "float"),
        "a.item",
        sep="\t",
    ),
    "spaces": lambda c: c.csv(c.flat, "items.txt", sep=" "),
    "escapes": lambda c: {"path": c.csv(c.flat, quoting=1, doublequote=False, escapechar="\\"), "escape": "\\"},
    "single quotes": lambda c: {"path": c.csv(c.flat, quotechar="'"), "quote": "'"},
    "no quotes": lambda c: {"path": c.csv(c.flat, sep="\t", quoting=3), "quote": None},
    "nested json": lambda c: c.json(c.nested),
    "nested parquet": lambda c: c.parquet(c.nested),
    "nested frame": lambda c: c.nested,
    "long": lambda c: {"path": c.csv(c.shuffled(c.items.explode("tags"))), "long": True},
    "properties": properties,
    "repeats": lambda c: c.csv(c.shuffled(pd.concat([c.flat.assign(url=f"https://x/{n}") for n in range(2)]))),
}


@pytest.mark.parametrize("write", CATALOGUES.values(), ids=CATALOGUES)
def test_items_come_back(case, write):
    dataset, expected = load({"interactions": case.log, "items": write(case)}), case.items.sort_values("item_id")
    found = {one.name.rpartition(".")[2]: one.values for one in dataset.features}
    assert dataset.item_ids.tolist() == expected["item_id"].tolist() and sorted(found) == ["price", "tags", "title"]
    assert list(map(list, found["tags"])) == expected["tags"].tolist()
    assert found["title"].tolist() == expected["title"].tolist()
    np.testing.assert_array_equal(found["price"], expected["price"])


def test_flags_and_embedding_columns_come_back(case):
    spellings = [(0, 1), (False, True), ("no", "yes"), ("0.00", "1.0e+00")][len(case.items) % 4]
    flags = {f"genre_{tag}": [spellings[tag in tags] for tags in case.items["tags"]] for tag in TAGS}
    items = case.items[["item_id"]].assign(**flags).join(pd.DataFrame(case.vectors).add_prefix("f"))
    dataset = load({"interactions": case.log, "items": case.csv(items.sample(frac=1, axis=1, random_state=case.rng))})
    order = np.argsort(case.items["item_id"].to_numpy())
    assert [[tag[6:] for tag in tags] for tags in dataset.categories] == case.items["tags"].iloc[order].tolist()
    np.testing.assert_array_equal(feature(dataset, "f").values, case.vectors[order])


@pytest.mark.parametrize("ids", [None, "ids.txt", "ids.csv", "ids.json", "ids.npy"])
def test_npy_vectors_come_back(case, ids):
    rows = case.rng.permutation(len(case.items)) if ids else np.arange(len(case.items))
    listed = case.items["item_id"].iloc[rows]
    keys = {"kind": "vector", "path": case.npy(np.asfortranarray(case.vectors[rows]), "v.npy")}
    if ids:
        written = {"txt": "\n".join(listed), "csv": listed.to_csv(), "json": json.dumps(listed.tolist())}
        keys["ids"] = case.npy(listed.to_numpy(str), ids) if ids == "ids.npy" else case.write(ids, written[ids[4:]])
    dataset = load({"interactions": case.log, "items": case.items, "features": {"v": keys}})
    np.testing.assert_array_equal(
        dataset.features[0].values, case.vectors[np.argsort(case.items["item_id"].to_numpy())]
    )


@pytest.mark.parametrize(
    ("what", "most", "write"),
    [
        (
            "levels of nesting in a cell",
            32,
            lambda c: c.write("a.jsonl", '{"item":' + "[" * 40_000 + "]" * 40_000 + "}"),
        ),
        ("levels of nesting in a cell", 2, lambda c: c.nested),
        ("characters in a line", 50, lambda c: c.json(c.items)),
        ("bytes in an unpacked file", 200, lambda c: c.csv(c.flat)),
        ("times the packed size, past the first gigabyte", 300, lambda c: c.write("a.csv", "item\n" + "1\n" * 10**6)),
        ("parts in a folder", 2, lambda c: c.parts(c.flat, c.csv, ".csv")),
        ("columns in a table", 500, lambda c: c.write("a.jsonl", "".join(f'{{"k{n}":1}}\n' for n in range(9000)))),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, what, most, write):
    case = Case(1, tmp_path)
    monkeypatch.setitem(LIMITS, what, most)
    monkeypatch.setattr(files, "ANY_RATIO_BYTES", 10**5)
    with pytest.raises(InputError, match=what):
        load({"interactions": case.log, "items": write(case)})


def test_pickled_vectors_are_never_loaded(tmp_path):
    case = Case(0, tmp_path)
    features = {"v": {"kind": "vector", "path": case.npy(np.array([{"a": 1}]), "v.npy")}}
    with pytest.raises(InputError, match="Python objects"):
        load({"interactions": case.log, "items": case.items, "features": features})


def test_damaged_files_give_only_results_or_clear_errors_under_a_cap():
    script = Path(__file__).parents[2] / "benchmarks" / "fuzz.py"
    done = subprocess.run([sys.executable, script, "--cases", "100"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
