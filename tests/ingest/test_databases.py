"""Tables in SQLite and in a real PostgreSQL server."""

import json
import os
import sqlite3
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sql

import coldray
from tests.ingest import postgres
from tests.ingest.pasting import assert_same, followed, load, told
from tests.ingest.test_exports import EXPORTS, QUICK, clean, numbers
from tests.support import cli

CLEAN = clean("time-is-a-deadline")
ODD = """it's "odd"; DROP TABLE items; -- 100% :x"""


@pytest.fixture(scope="module")
def port():
    if not postgres.programs():
        pytest.skip("PostgreSQL's server is not installed")
    with postgres.server() as port:
        yield port


def address(port, password="${SHOP_PASSWORD}"):
    return f"postgresql://shop:{password}@127.0.0.1:{port}/postgres"


def fill(url, **tables):
    engine = sql.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool)
    for name, table in tables.items():
        table.to_sql(name, engine, index=False, if_exists="replace")


@pytest.fixture
def both(port, tmp_path, monkeypatch):
    """A function that puts tables into both databases, and gives what a study calls each."""
    monkeypatch.setenv("SHOP_PASSWORD", postgres.PASSWORD)

    def put(**tables):
        fill(f"sqlite:///{tmp_path}/my shop.db", **tables)
        fill(address(port, quote(postgres.PASSWORD, safe="")), **tables)
        return {"sqlite": f"{tmp_path}/my shop.db", "postgresql": address(port)}

    return put


@pytest.fixture(params=["sqlite", "postgresql"])
def database(both, request):
    log, items = pd.read_csv(CLEAN["interactions"], parse_dates=["timestamp"]), pd.read_csv(CLEAN["items"])
    return both(interactions=log, items=items, **{ODD: items.rename(columns={"title": f"title {ODD}"})})[request.param]


def tables(database, **items):
    return {
        "interactions": {"database": database, "table": "interactions"},
        "items": {"database": database, **(items or {"table": "items"})},
    }


def test_a_public_dataset_gives_the_same_numbers_from_every_source(both):
    if not (data := os.environ.get("COLDRAY_DATA")):
        pytest.skip("COLDRAY_DATA names no folder of public datasets")
    files = {
        key: next(Path(data, "ml-latest-small").glob(f"{name}.*"))
        for key, name in (("interactions", "ratings"), ("items", "movies"))
    }
    expected = numbers(files, **(light := {"methods": ["content_knn"], "max_users": 200}))
    databases = both(**{key: pd.read_csv(path) for key, path in files.items()})
    for source in [{key: pl.read_csv(path) for key, path in files.items()}, *map(tables, databases.values())]:
        assert numbers(source, **light).equals(expected)


def test_tables_and_queries_are_read_and_names_stay_text(database):
    expected = load(CLEAN, need_time=True)
    query = "WITH a AS (SELECT * FROM items) SELECT * FROM a WHERE title NOT LIKE '%;:x into%'; -- all"
    for items in ({"table": "ITEMS"}, {"table": ODD}, {"query": query}):
        assert_same(load(tables(database, **items), need_time=True), expected)
    assert "Did you mean 'items'?" in told(tables(database, table="itms"))
    assert "gives no rows" in told(tables(database, query="SELECT * FROM items WHERE 1 = 0"))
    assert "colour" in told(tables(database, query="SELECT colour FROM items"))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM items",
        "SELECT 1; COMMIT; DROP TABLE items",
        "SELECT * INTO copy FROM items",
        "WITH a AS (SELECT 1) UPDATE items AS b SET title = ''",
    ],
)
def test_a_query_can_only_read(database, query):
    assert "read" in told(tables(database, query=query))
    assert_same(load(tables(database)), load(CLEAN))


def test_a_function_cannot_write_either(both, port):
    database = both(interactions=pd.read_csv(CLEAN["interactions"]))["postgresql"]
    with sql.create_engine(
        address(port, quote(postgres.PASSWORD, safe="")).replace(":", "+psycopg:", 1)
    ).begin() as own:
        own.exec_driver_sql("CREATE SEQUENCE counter")
    assert "read-only transaction" in told(tables(database, query="SELECT nextval('counter')"))


def test_a_lost_connection_a_wrong_password_and_a_server_that_is_down_get_a_message(both, port, monkeypatch):
    database = both(interactions=pd.read_csv(CLEAN["interactions"]))["postgresql"]
    ending = "SELECT n = 30000 AND pg_terminate_backend(pg_backend_pid()) FROM generate_series(1, 90000) n"
    assert "No row was used" in told(tables(database, query=ending))
    assert (
        "password authentication failed" in (message := told(tables(address(port, "wr0ng")))) and "wr0ng" not in message
    )
    assert "Cannot connect" in told(tables(f"{database}?host=/no/such/folder"))
    monkeypatch.delenv("SHOP_PASSWORD")
    assert "SHOP_PASSWORD" in told(tables(database))


@pytest.mark.parametrize(
    "given",
    [{"database": "{}", "tabel": "x"}, "{}", {"database": "{}", "table": ["x"]}, {"database": "x{}", "table": "x"}],
)
def test_no_message_holds_a_password(given):
    given = json.loads(json.dumps(given).replace("{}", "postgresql://shop:hunter@2@/shop?host=/none&password=hunter"))
    assert "hunter" not in told(CLEAN | {"items": given})


def test_a_study_a_fit_and_a_replay_read_a_database_and_store_no_password(both, port, tmp_path, monkeypatch):
    log, items = coldray.synthetic(200, 120, 2_500)
    both(interactions=log, items=items)
    data = tables(address(port, secret := quote(postgres.PASSWORD, safe="")))
    coldray.run(
        {"data": data},
        scenario="launch",
        windows=2,
        visits=50,
        donors=["trending"],
        tune=False,
        methods=["linmap"],
        serial=True,
        quiet=True,
        out=tmp_path / "out",
    )
    assert "password" in cli("fit", tmp_path / "out", "--out", tmp_path / "model").stderr
    monkeypatch.setenv("PGPASSWORD", postgres.PASSWORD)
    cli("fit", tmp_path / "out", "--out", tmp_path / "model", "--until", str(log["timestamp"].quantile(0.8)))
    for file in (one for folder in ("out", "model") for one in (tmp_path / folder).rglob("*") if one.is_file()):
        assert secret.encode() not in file.read_bytes() and postgres.PASSWORD.encode() not in file.read_bytes()
    replayed = cli(
        "replay",
        tmp_path / "model",
        "--interactions",
        json.dumps(data["interactions"]),
        "--visits",
        60,
        "--json",
    )
    assert (
        json.loads(replayed.stdout)["results"]
        == coldray.replay(tmp_path / "model", interactions=log, visits=60).to_dict()["results"]
    )
    monkeypatch.setattr(sql, "create_engine", None)
    assert coldray.load(tmp_path / "out").verdict.best and coldray.load_model(tmp_path / "model").card


def test_a_join_is_offered_from_the_same_database_and_a_file_is_found_beside_the_study(tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as shop:
        for name in ("interactions", "items", "orders"):
            table = pd.read_csv(EXPORTS / "order-lines-advice" / f"{name}.csv")
            table.rename(columns={"order_id": "id"} if name == "orders" else {}).to_sql(name, shop, index=False)
    assert_same(followed(tables(str(tmp_path / "shop.db"))), load(clean("order-lines-advice")))
    study = {"data": tables("sqlite:///shop.db") | {"join": {"database": "shop.db", "table": "orders"}}, **QUICK}
    (tmp_path / "study.yaml").write_text(json.dumps({key: study[key] for key in ("data", "methods", "seeds")}))
    done = cli("run", tmp_path / "study.yaml", "--serial", "--no-tune", "--out", tmp_path / "out")
    assert done.exit_code == 0, done.output
    assert len(coldray.fit(tmp_path / "out").user_ids) == 40
