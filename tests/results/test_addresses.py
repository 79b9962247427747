"""Results and tables at an object store's address, against an S3 server on this machine."""

import os
import posixpath
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest
import yaml
from pyarrow import fs

import coldray
from coldray.plugins.loader import split_reference
from coldray.storage.folder import Folder, check_output
from coldray.storage.locations import folder_and_name, inside, is_uri
from tests.support import SMALL_ALS, cli, flat, quick


@pytest.fixture
def bucket(monkeypatch):
    """Gives the address of a key in a bucket. With a region, a key and no metadata lookup, no other host is asked."""
    from moto.server import ThreadedMotoServer

    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    given = {"ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy", "EC2_METADATA_DISABLED": "true"}
    for name, value in (given | {"CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    port = server.get_host_and_port()[1]
    query = f"?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
    # Were the query ever lost, this would still keep every request on this machine.
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    fs.FileSystem.from_uri(f"s3://bucket{query}&allow_bucket_creation=true")[0].create_dir("bucket")
    yield lambda key: f"s3://bucket/{key}{query}"
    server.stop()


def test_a_study_reads_runs_grows_and_predicts_at_an_s3_address_with_a_query(bucket, files, monkeypatch):
    data, names = Folder.at(bucket("data")), {"interactions": "interactions.csv", "items": "items.csv"}
    for name, file in zip(names.values(), files, strict=True):
        data.write(name, Folder.holding(file)[0].read(name))
    study = {"data": names, "donors": [SMALL_ALS], "methods": ["linmap"], "seeds": 1, "tune": False}
    data.write("study.yaml", yaml.safe_dump(study))
    data.write("new.csv", pd.read_csv(files[1]).head(2).assign(item_id=["new 1", "new 2"]).to_csv(index=False))

    with monkeypatch.context() as patched:
        # Each file takes eight requests, and the next run writes them all.
        patched.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)
        first = cli("run", bucket("data/study.yaml"), "--folds", 2, "--out", bucket("out"), "--serial")
    assert first.exit_code == 0 and f"Report: {bucket('out/report.html')}" in flat(first.output)
    grown = cli("run", "--add-methods", "random", "--out", bucket("out/"), "--serial")
    assert grown.exit_code == 0 and "4 of the 6 cells are in s3://bucket/out already" in flat(grown.output)
    expected = quick(files, methods=["linmap", "random"], folds=2)
    pd.testing.assert_frame_equal(coldray.load(bucket("out")).summary(), expected.summary(), check_exact=True)

    assert cli("predict", bucket("out"), bucket("data/new.csv"), "--top", 3, "--out", bucket("top.csv")).exit_code == 0
    assert len(Folder.at(bucket("")).read("top.csv").splitlines()) == 1 + 2 * 3
    stored = [one.base_name for one in data.files.get_file_info(fs.FileSelector("bucket", recursive=True))]
    assert "summary.csv" in stored and not [name for name in stored if name.endswith((".partial", ".lease", ".stale"))]


def test_a_store_that_cannot_move_is_written_to_all_the_same(tmp_path):
    def move(source, target):
        raise pa.ArrowNotImplementedError("FileSystem::Move() is not implemented without Hierarchical Namespace")

    local = fs.LocalFileSystem()
    kept = {name: getattr(local, name) for name in ("open_output_stream", "copy_file", "delete_file")}
    folder = Folder(SimpleNamespace(move=move, **kept), str(tmp_path), "abfs://account/container")
    folder.write("a.csv", "text")
    folder.rename("a.csv", "b.csv")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"b.csv": "text"}


def test_a_question_mark_starts_a_query_only_in_a_uri():
    assert inside("gs://b/out/?scheme=http&x=a/b", "f.csv") == "gs://b/out/f.csv?scheme=http&x=a/b"
    assert folder_and_name("gs://b/out/f.csv?x=a/b") == ("gs://b/out?x=a/b", "f.csv")
    assert folder_and_name(inside("/why?/out", "f?.csv")) == ("/why?/out", "f?.csv")


@pytest.mark.parametrize("drive", ["C:\\data\\", "C:/data/", "C://data/"])
def test_a_drive_letter_is_no_scheme_and_no_plug_in(drive):
    assert not is_uri(drive)
    assert split_reference(f"{drive}mine.py") is None
    assert split_reference(f"{drive}mine.py:Mine") == (f"{drive}mine.py", "Mine")


def test_a_job_on_kubernetes_must_write_to_a_uri_or_a_volume(monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setattr(posixpath, "ismount", lambda path: str(path) in ("/", "/volume"))
    check_output("/home/ray/out")
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    for kept in ("/volume", "/volume/studies/out", "s3://bucket/out"):
        check_output(kept)
    with pytest.raises(coldray.InputError, match="/home/ray/out is inside the job's container"):
        check_output("/home/ray/out")
