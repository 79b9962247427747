"""Format 2: arrays are found by their labels, so it can grow."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import coldray
from coldray.trials.trial import RankingTask
from coldray.utils.measures import ArrayKey
from tests.support import quick


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)


def as_a_later_version_might(measures):
    """Every axis reversed and with an unknown label, beside an unknown statistic and an unknown task."""
    changed = {}
    for heading, values in measures.items():
        axes = tuple((axis, ("unknown", *labels[::-1])) for axis, labels in heading.axes)
        grown = np.pad(np.flip(values), [(1, 0)] * values.ndim, constant_values=9)
        changed[heading._replace(axes=axes)] = grown
        changed[heading._replace(task="another")] = values + 1
    return changed | {ArrayKey.of("new items", "novelty", {"shelf": ["top", "bottom"]}): np.ones(2)}


def test_a_reader_skips_the_tasks_statistics_metrics_parts_and_columns_that_it_does_not_know(
    tables, tmp_path, monkeypatch
):
    expected, honest = quick(tables, folds=3), RankingTask.measure
    monkeypatch.setattr(RankingTask, "measure", lambda *arguments: as_a_later_version_might(honest(*arguments)))
    quick(tables, folds=3, out=tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest |= {"metrics": ["serendipity@10", *manifest["metrics"]], "weather": "fine"}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    for file in (tmp_path / "cells").iterdir():
        table = pq.read_table(file)
        pq.write_table(table.append_column("watts", pa.array([1.0] * len(table))), file)
    found = coldray.load(tmp_path)
    for table in ("summary", "buckets", "categories", "strata", "stratified", "variance"):
        assert getattr(found, table)().equals(getattr(expected, table)()), table


def test_cells_with_other_labels_can_share_a_shard(tables, tmp_path, monkeypatch):
    from coldray.results import cell_writer as store

    def every_other_relabelled(folder, cells, origin):
        mixed = [replace(one, measures=as_a_later_version_might(one.measures)) for one in cells[::2]] + cells[1::2]
        honest(folder, mixed, origin)

    expected, honest = quick(tables, folds=3).summary(), store.write_shard
    monkeypatch.setattr(store, "_SAVE_SECONDS", 100)
    monkeypatch.setattr(store, "write_shard", every_other_relabelled)
    assert quick(tables, folds=3, out=tmp_path).summary().equals(expected)
    assert len(list((tmp_path / "cells").iterdir())) == 1


@pytest.mark.parametrize("later", ["manifest", "shard"])
def test_a_later_format_asks_for_an_upgrade_and_is_left_as_it_is(tables, tmp_path, later):
    quick(tables, folds=2, out=tmp_path)
    if later == "manifest":
        (tmp_path / "manifest.json").write_text('{"format_version": 3}')
    else:
        pq.write_table(pa.table({"a": [1]}, metadata={"coldray.format_version": "3"}), tmp_path / "cells" / "9.parquet")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*") if file.name != ".lock"}
    for prediction in (lambda: coldray.load(tmp_path), lambda: quick(tables, folds=2, seeds=2, out=tmp_path)):
        with pytest.raises(coldray.InputError, match=r"has format 3, and this coldray reads up to 2\. Upgrade it"):
            prediction()
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*") if file.name != ".lock"} == before
