"""A study too large for memory is reduced from a temporary file, a few metrics at a time."""

import errno
import pickle

import pandas as pd
import pytest

import coldray
from coldray.results import cell_store as stored
from coldray.results import spill as cache
from tests.support import quick

TABLES = ("summary", "per_split", "buckets", "categories", "strata", "stratified", "variance", "seeds_needed")


@pytest.fixture(scope="module")
def study(tables, tmp_path_factory):
    out = tmp_path_factory.mktemp("streamed")
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)
        patched.setattr("coldray.results.cell_writer._SAVE_CELLS", 3)
        return out, quick(tables, seeds=2, folds=2, repeats=2, out=out)


def test_every_table_is_the_same_from_disk_and_in_blocks(study, monkeypatch):
    out, in_memory = study
    expected = {name: getattr(in_memory, name)() for name in TABLES}
    monkeypatch.setattr(cache, "_HELD_BYTES", 500)
    monkeypatch.setattr(stored, "_SHARDS_PER_TABLE", 2)
    monkeypatch.setattr("coldray.analysis.cells._BLOCK_NUMBERS", 500)
    streamed = coldray.load(out)
    cells = streamed._reduction.cells
    assert len(cells.blocks(cells.spec.of_unit("item"), "stratum_total")) > 1
    assert len(pickle.dumps([one._held for one in cells.stored.arrays.values()])) < 2_000
    for name, table in expected.items():
        pd.testing.assert_frame_equal(getattr(streamed, name)(), table, rtol=1e-12, atol=1e-14)
    assert pickle.loads(pickle.dumps(coldray.load(out))).verdict == streamed.verdict == in_memory.verdict


def test_a_full_temporary_folder_gets_a_message(study, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "_HELD_BYTES", 500)
    monkeypatch.setattr(cache.tempfile, "TemporaryFile", full)
    with pytest.raises(coldray.InputError, match=r"No space left on device.*Set TMPDIR"):
        coldray.load(study[0])
