"""A model's folder under damage, concurrent use and kill -9, and what a call leaves of itself."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info

import coldray
from coldray.serving import vectors
from tests.support import quick


def modes(folder):
    return {stat.S_IMODE(file.stat().st_mode) for file in folder.glob("[!.]*")}


def test_no_flipped_bit_in_an_arrays_header_gives_other_scores(saved, shop):
    [file], expected = saved.glob("*.npz"), coldray.load_model(saved).scores(shop[2])
    whole, refused = file.read_bytes(), 0
    start = whole.rindex(b"{'descr': '<f")
    for place in range(start, start + 64):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :])
        try:
            assert coldray.load_model(saved).scores(shop[2]).equals(expected)
        except coldray.InputError as error:
            refused += "damaged" in str(error)
    assert refused > 50


def test_a_reader_sees_the_old_model_or_the_new_while_two_save(results, saved):
    models = [results.fit(name) for name in ("linmap", "linmap_emb")]
    with ThreadPoolExecutor(4) as pool:
        saving = [pool.submit(lambda one=one: [one.save(saved) for _ in range(15)]) for one in models]
        loaded = set(pool.map(lambda _: coldray.load_model(saved).card["entry"], range(100)))
    assert all(one.result() for one in saving) and loaded <= {"als/linmap", "als/linmap_emb"}
    assert len(list(saved.glob("*.npz"))) == 1 and coldray.load_model(saved)


def test_an_export_of_vectors_that_fails_leaves_the_earlier_one_whole(model, shop, tmp_path, monkeypatch):
    model.vectors(shop[2], out=tmp_path)
    before, save = {file.name: file.read_bytes() for file in tmp_path.iterdir()}, np.save

    def full_disk(stream, array, **options):
        if len(array) == 3:
            raise OSError(28, "No space left on device")
        save(stream, array, **options)

    monkeypatch.setattr(vectors.np, "save", full_disk)
    with pytest.raises(coldray.InputError, match="intact"):
        model.vectors(shop[2].head(3), out=tmp_path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_calls_from_eight_threads_change_nothing_in_their_host(model, shop):
    def host():
        return [pool["num_threads"] for pool in threadpool_info()], pa.cpu_count(), dict(os.environ)

    before = host()
    with ThreadPoolExecutor(8) as pool:
        during = list(pool.map(lambda _: (model.predict(shop[2], top=3), host())[1], range(24)))
    assert all(one == before for one in [*during, host()])


def test_a_new_model_is_its_owners_alone_and_a_refit_keeps_the_modes(results, saved):
    assert modes(saved) == {0o600}
    for file in saved.glob("[!.]*"):
        file.chmod(0o640)
    results.fit("linmap_emb", out=saved)
    assert modes(saved) == {0o640}


def test_a_model_holds_no_path(files, tmp_path):
    quick(files, folds=2).fit(out=tmp_path)
    assert not any(os.path.dirname(files[0]).encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_what_a_killed_save_left_is_removed_by_the_next(model, saved):
    killed = "import os, sys; from coldray.storage.folder import Folder\n"
    killed += "with Folder.at(sys.argv[1]).writing('x'): os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", killed, saved], check=False)
    assert list(saved.glob(".*.partial"))
    model.save(saved)
    assert not list(saved.glob(".*.partial"))


def test_scores_and_vectors_come_in_the_order_asked_for(model, shop):
    backwards, users = shop[2].iloc[::-1], ["9", "10", "2"]
    scores, found = model.scores(backwards, users=users), model.vectors(backwards)
    assert (
        scores.index.tolist() == users
        and scores.columns.tolist() == found.item_ids.tolist() == backwards["item_id"].tolist()
    )
    np.testing.assert_allclose(scores, model.scores(shop[2]).loc[users, scores.columns], atol=1e-6)
    np.testing.assert_allclose(found.users @ found.items.T, model.scores(backwards), atol=1e-5)


def test_an_id_survives_csv_and_a_formula_stays_text(model, shop, tmp_path):
    with pytest.warns(UserWarning, match="2 ids"):
        model.predict(
            shop[2].head(4).assign(item_id=["-1216aB", "@home", "=1+1", "-2+cmd|x"]), top=1, out=tmp_path / "top.csv"
        )
    assert set(pd.read_csv(tmp_path / "top.csv")["item_id"]) == {"-1216aB", "@home", "'=1+1", "'-2+cmd|x"}
