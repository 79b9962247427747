"""Made-up files in each publisher's layout, from a server on this machine. No publisher is ever asked."""

import gzip
import hashlib
import io
import json
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

import coldray
from coldray.errors import InputError
from coldray.ingest.public.recipes import RECIPES, find_recipe
from coldray.study.config.file import read_study_file
from tests.ingest.pasting import events, feature, load
from tests.support import cli, flat

PAIRS = [("0", "1"), ("0", "2"), ("1", "2")]


def zipped(folder, files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(zipfile.ZipInfo(folder + name), content)
    return archive.getvalue()


def ratings(separator, header=""):
    return header + "".join(separator.join([user, item, "4", "978300760\n"]) for user, item in PAIRS)


def json_lines(records, spell=json.dumps):
    return gzip.compress("".join(spell(record) + "\n" for record in records).encode())


def published(name):
    """The files of a dataset, by name. Item 1 is called Café."""
    dat = "1::Café (1995)::Drama|War\n2::Two (2001)::Drama\n"
    csv = {
        "ratings.csv": ratings(",", "userId,movieId,rating,timestamp\n"),
        "movies.csv": "movieId,title,genres\n" + dat.replace("::", ","),
    }
    if name == "ml-100k":
        films = "".join(
            f"{n}|{title}|01-Jan-1995||http://x/{n}|0|{n % 2}{'|0' * 16}|1\n"
            for n, title in ((1, "Café (1995)"), (2, "Two (2001)"))
        )
        return {"ml-100k.zip": zipped("ml-100k/", {"u.data": ratings("\t"), "u.item": films.encode("latin-1")})}
    if name in ("ml-1m", "ml-10m"):
        films = dat.encode("latin-1" if name == "ml-1m" else "utf-8")
        return {
            f"{name}.zip": zipped(
                "ml-1m/" if name == "ml-1m" else "ml-10M100K/", {"ratings.dat": ratings("::"), "movies.dat": films}
            )
        }
    if name.startswith("ml-"):
        return {f"{name}.zip": zipped(f"{name}/", csv)}
    if name.startswith("movietweetings"):
        return {"ratings.dat": ratings("::").encode(), "movies.dat": dat.encode()}
    if name == "citeulike-a":
        rows = [
            '"doc.id","title","citeulike.id","raw.title","raw.abstract"',
            '1,"z",7,"Zero","a"',
            '2,"c",8,"Café","b"',
            '3,"t",9,"Two","c"',
        ]
        return {"users.dat": b"2 1 2\n1 2\n", "raw-data.csv": "\n".join(rows).encode("latin-1")}
    if name == "kion":
        views = "user_id,item_id,last_watch_dt,total_dur,watched_pct\n1,1,2021-05-11,9,2.0\n"
        views += "".join(f"{user},{item},2021-05-11,4250,72.0\n" for user, item in PAIRS)
        items = ',item_id,title,genres,keywords,description\n0,1,Café,"drama, war",a,b\n1,2,Two,drama,c,d\n'
        return {"data_en.zip": zipped("data_en/", {"interactions.csv": views, "items_en.csv": items})}
    titles = {"1": "Café", "2": "Two"}
    if name.startswith("amazon-2023"):
        reviews = [
            {"rating": 5.0, "text": "x", "asin": "v", "parent_asin": i, "user_id": u, "timestamp": 1588687728923}
            for u, i in PAIRS
        ]
        meta = [
            {
                "title": t,
                "description": ["A b.", "C."],
                "categories": ["Toys"],
                "store": None,
                "details": {t: "x"},
                "parent_asin": i,
            }
            for i, t in titles.items()
        ]
        return {"Toys.jsonl.gz": json_lines(reviews), "meta_Toys.jsonl.gz": json_lines(meta)}
    reviews = json_lines({"reviewerID": u, "asin": i, "overall": 5.0, "unixReviewTime": 1391040000} for u, i in PAIRS)
    if name.startswith("amazon-2018"):
        meta = [
            {
                "asin": i,
                "title": t,
                "description": [],
                "category": ["Toys"],
                "brand": "",
                "rank": [] if t == "Two" else "9",
            }
            for i, t in titles.items()
        ]
        return {"Toys.json.gz": reviews, "meta_Toys.json.gz": json_lines(meta * 2)}
    meta = [{"asin": i, "title": t, "description": "It's", "categories": [["Toys", t]]} for i, t in titles.items()]
    return {"reviews_Toys.json.gz": reviews, "meta_Toys.json.gz": json_lines(meta, repr)}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if (content := self.server.files.get(self.path[1:])) is None:
            return self.send_error(404)
        self.send_response(200)
        if self.server.says_length:
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content[: self.server.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def serve(server, tmp_path, monkeypatch):
    """Put a dataset on the server, with its recipe's checksum made that of the made-up file. Gives the address."""
    monkeypatch.setenv("COLDRAY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    server.asked, server.cut, server.says_length = [], None, True

    def serve(name, files=None):
        server.files = files or published(name)
        if name in RECIPES and (download := RECIPES[name].downloads[0]).checksum:
            checksum = f"md5:{hashlib.md5(server.files[download.name]).hexdigest()}"
            monkeypatch.setitem(
                RECIPES, name, replace(RECIPES[name], downloads=(replace(download, checksum=checksum),))
            )
        return f"http://127.0.0.1:{server.server_port}"

    return serve


def kept():
    return [file.name for file in Path("cache").rglob("*") if file.is_file()]


def assert_read(study):
    dataset = load(study["data"])
    assert [event[:2] for event in events(dataset)] == PAIRS
    assert feature(dataset, "title").values[list(dataset.item_ids).index("1")].startswith("Café")
    return dataset


@pytest.mark.parametrize(
    "name", [*sorted(set(RECIPES) - {"online-retail"}), *(f"amazon-{y}-Toys" for y in (2014, 2018, 2023))]
)
def test_a_dataset_is_downloaded_once_and_read(serve, server, name):
    mirror = serve(name)
    study = coldray.fetch(name, source=mirror, quiet=True)
    dataset = assert_read(study)
    assert name != "ml-100k" or dataset.categories.tolist() == [("Action", "Western"), ("Western",)]
    assert coldray.fetch(name, source=mirror, quiet=True) == study
    assert sorted(server.asked) == sorted(f"/{one.name}" for one in find_recipe(name).downloads)


def test_online_retail_becomes_sales_and_products_without_fees(serve):
    sales = pd.DataFrame(
        {
            "StockCode": ["85123A", 71053, "POST", 71053, 71053],
            "Description": ["HEART", "LANTERN", "POSTAGE", "NEW NAME", None],
            "Quantity": [6, 6, 1, 2, -1],
            "InvoiceDate": pd.date_range("2010-12-01", periods=5),
            "UnitPrice": [2.55, 3.39, 18, 4, 0],
            "CustomerID": [17850, 17850, 12583, 12583, None],
        }
    )
    sales.to_excel(sheet := io.BytesIO(), index=False)
    mirror = serve("online-retail", {"online+retail.zip": zipped("", {"Online Retail.xlsx": sheet.getvalue()})})
    dataset = load(coldray.fetch("online-retail", source=mirror, quiet=True)["data"])
    assert [event[:2] for event in events(dataset)] == [("12583", "71053"), ("17850", "71053"), ("17850", "85123A")]
    assert feature(dataset, "Description").values.tolist() == ["LANTERN", "HEART"]


def test_the_command_prints_the_licence_and_citation_and_overwrites_nothing(serve):
    mirror = serve("ml-1m")
    done = cli("fetch", "ml-1m", "--from", mirror)
    assert done.exit_code == 0 and all(
        word in flat(done.output) for word in ("GroupLens's", "Konstan", "published md5")
    )
    assert_read(read_study_file("ml-1m.yaml"))
    Path("ml-1m.yaml").write_text("mine")
    assert cli("fetch", "ml-1m", "--from", mirror).exit_code == 2 and Path("ml-1m.yaml").read_text() == "mine"
    assert "citeulike-a" in cli("fetch").output and "'ml-1m'" in cli("fetch", "ml1m").output


@pytest.mark.parametrize(
    ("name", "says_length"),
    [("ml-1m", True), ("ml-1m", False), ("ml-latest", False), ("amazon-2023-Toys", False), ("citeulike-a", True)],
)
def test_an_interrupted_download_leaves_nothing(serve, server, name, says_length):
    mirror = serve(name)
    server.cut, server.says_length = -5, says_length
    with pytest.raises(InputError):
        coldray.fetch(name, source=mirror, quiet=True)
    assert kept() == []
    server.cut = None
    assert_read(coldray.fetch(name, source=mirror, quiet=True))


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("ml-1m", {"ml-1m.zip": zipped("", {"ratings.dat": "other"})}, "has the md5 .*published file has"),
        ("citeulike-a", {"users.dat": b"<!DOCTYPE html><html>Sign in"}, "saved web page"),
        ("citeulike-a", {}, "404.*by hand"),
    ],
)
def test_another_file_than_the_published_one_is_not_kept(serve, server, name, files, message):
    mirror, server.files = serve(name), files
    with pytest.raises(InputError, match=message):
        coldray.fetch(name, source=mirror, quiet=True)
    assert kept() == []


def test_files_that_were_downloaded_by_hand_work_packed_or_not(serve, server):
    serve("ml-1m")
    Path("mine").mkdir()
    Path("mine/ml-1m.zip").write_bytes(server.files["ml-1m.zip"])
    zipfile.ZipFile("mine/ml-1m.zip").extractall("unpacked")
    for source in ("mine", "mine/ml-1m.zip", "unpacked"):
        assert_read(coldray.fetch("ml-1m", source=source, quiet=True))
    assert server.asked == []
    with pytest.raises(InputError, match=r"neither ml-20m\.zip nor"):
        coldray.fetch("ml-20m", source="mine", quiet=True)


def test_another_datasets_folder_is_never_taken_for_the_one_named(serve, server):
    serve("ml-20m")
    zipfile.ZipFile(io.BytesIO(server.files["ml-20m.zip"])).extractall("data")
    assert_read(coldray.fetch("ml-20m", source="data", quiet=True))
    for source, cause in (("data", "has neither"), ("data/ml-20m", "named for another dataset")):
        with pytest.raises(InputError, match=cause):
            coldray.fetch("ml-25m", source=source, quiet=True)


def test_an_amazon_category_without_titles_gives_a_study_that_runs(serve):
    meta = [{"asin": item, "description": f"An app {item}", "categories": [["Apps"]]} for item in "12"]
    mirror = serve("amazon-2014-Toys", published("amazon-2014-Toys") | {"meta_Toys.json.gz": json_lines(meta, repr)})
    dataset = load(coldray.fetch("amazon-2014-Toys", source=mirror, quiet=True)["data"])
    assert [one.name for one in dataset.features] == ["categories", "description"]
