"""The routes in this process, and a real server under load."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import httpx
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

import coldray
from coldray.server import create_app
from tests.support import cli

pytestmark = pytest.mark.filterwarnings("ignore:The feature", "ignore:The model knows", "ignore:The list of")
JSON = {"content-type": "application/json"}
ODD = 'a/b "c"\n\r{d}\\'


@pytest.fixture
def folder(window, tmp_path):
    return shutil.copytree(window.folder, tmp_path / "model")


@contextmanager
def serving(folder, **options):
    with TestClient(create_app(folder, **options), "http://127.0.0.1:8000") as client:
        yield client


@pytest.fixture
def client(folder):
    with serving(folder) as client:
        yield client


def click(user, item=3, **more):
    return {"user_id": user, "item_id": item, "rating": 5, **more}


def listed(client, **body):
    return [row["item_id"] for row in client.post("/recommend", json=body).json()["items"]]


def test_the_routes_answer_as_the_model_does(client, fresh, window):
    at = str(pd.Timestamp(window.start, unit="s"))
    reply = client.post("/recommend", json={"user": 7, "top": 3, "at": at}).json()
    assert reply == {"items": fresh.recommend(7, top=3, at=at).to_dict("records"), "known_user": True}
    assert client.post("/similar", json={"item": 3}).json()["items"] == fresh.similar(3).to_dict("records")
    assert client.post("/explain", json={"user": 7, "item": 3, "at": at}).json() == vars(fresh.explain(7, 3, at=at))
    assert (
        client.get("/health").json()["entry"] == "als/live"
        and "/recommend" in client.get("/openapi.json").json()["paths"]
    )


def test_a_restart_keeps_what_was_acknowledged_and_odd_ids_stay_text(folder, window):
    with serving(folder) as client:
        assert client.post("/items", json=[{"item_id": ODD, "genres": "rare", "title": "T"}]).json()["items"] == 1
        client.post(
            "/interactions",
            json=[click(ODD, ODD, page="home"), click(7, 3, timestamp="2024-01-01"), click("7", rating=1)],
        )
        before = client.post("/recommend", json={"user": ODD, "at": "2100-01-01"}).json()
        assert client.get(f"/{ODD[:3]}").status_code == 404
        metrics = client.get("/metrics").text
        routes = {
            one.labels.get("route") for family in text_string_to_metric_families(metrics) for one in family.samples
        }
        assert routes == {None, "/items", "/interactions", "/recommend"}
    with serving(folder) as client:
        assert (
            client.post("/recommend", json={"user": ODD, "at": "2100-01-01"}).json() == before and before["known_user"]
        )
        assert listed(client, where={"genres": "rare"}) == [ODD] and not listed(client, user=ODD, only=[ODD])
        first, second, _ = client.get("/interactions").json()
        assert (first["user_id"], first["page"], second["timestamp"]) == (ODD, "home", 1_704_067_200)
        assert len(client.get("/interactions", params={"since": "2025-01-01"}).json()) == 2


def test_a_refit_is_taken_up_with_the_rows_that_it_lacks_and_a_damaged_one_is_not(client, folder, window):
    keeper, items = client.app.state.keeper, window.tables[1].head(2).assign(item_id=["x", "y"])
    client.post("/items", content=items.to_json(orient="records", date_format="iso"), headers=JSON)
    client.post("/interactions", json=[click("held", "x"), click("lacking", timestamp=window.start - 9_999)])
    stored = pd.DataFrame(client.get("/interactions").json())
    with pytest.warns(UserWarning, match="far outside"):
        window.results.fit(
            "live",
            interactions=pd.concat([window.tables[0], stored.head(1)]),
            out=folder,
            items=pd.concat([window.tables[1], items.head(1)]),
        )
    keeper.refresh()
    assert all(client.post("/recommend", json={"user": user}).json()["known_user"] for user in ("held", "lacking"))
    assert [row["item_id"] for row in client.get("/items").json()] == ["y"] and listed(client, only=["y"]) == ["y"]

    assert "lacking" in [row["user_id"] for row in client.get("/interactions").json()]
    known = window.later.head(1).to_dict("records")
    client.post("/interactions", json=known)
    window.results.fit("live", out=folder)
    keeper.refresh()
    assert known[0]["timestamp"] not in [row["timestamp"] for row in client.get("/interactions").json()]

    before, [arrays] = listed(client, user=7), folder.glob("*.npz")
    arrays.write_bytes(arrays.read_bytes()[:-99])
    keeper.refresh()
    assert "damaged" in client.get("/health").json()["fault"] and listed(client, user=7) == before


def test_a_web_page_cannot_write_and_other_hosts_need_the_token(client, folder, monkeypatch):
    body = json.dumps([click("u")])
    for headers in (
        JSON | {"origin": "http://site.test"},
        JSON | {"host": "site.test:8000"},
        {"content-type": "text/plain"},
    ):
        assert client.post("/interactions", content=body, headers=headers).status_code in (403, 415)
    assert client.get("/interactions").json() == []
    assert "needs a token" in cli("serve", folder, "--host", "0.0.0.0").output
    monkeypatch.setenv("COLDRAY_TOKEN", "secret")
    with serving(folder, store=":memory:") as guarded:
        statuses = [
            guarded.get("/health", headers={"authorization": f"Bearer {token}"}).status_code
            for token in ("", "secre", "secret")
        ]
    assert statuses == [401, 401, 200]


@pytest.mark.parametrize(
    ("route", "body", "status", "field"),
    [
        ("/recommend", {"top": 1_001}, 422, "top"),
        ("/recommend", {"history": ["a"] * 10_001}, 422, "history"),
        ("/recommend", {"usr": 7}, 422, "usr"),
        ("/recommend", {"at": "soon"}, 400, "at"),
        ("/recommend", {"where": {"colour": "red"}}, 400, "where"),
        ("/similar", {"item": "nothing"}, 400, "item"),
        ("/interactions", [{}] * 10_001, 422, "10000"),
        ("/interactions", [{"user_id": 1, "item_id": 3}], 400, "rating"),
        ("/items", [{"item_id": "x", "title": "x" * 8_000_000}], 413, "8,000,000"),
    ],
    ids=count(),
)
def test_bad_or_oversized_input_is_refused_by_name(client, route, body, status, field):
    reply = client.post(route, json=body)
    assert reply.status_code == status and field in reply.json()["detail"] and len(reply.content) < 500


def test_a_body_of_unknown_length_is_cut_off_at_the_limit(client):
    assert client.post("/items", content=(b" " * 2**20 for _ in range(9)), headers=JSON).status_code == 413


TEXT = st.text(st.characters(codec=None), max_size=6) | st.sampled_from(
    ["3", "7", "action", "2024-01-01", ODD, "", "1e999"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


def objects(valid, others):
    """A valid object, with some keys given any value."""
    return st.dictionaries(st.sampled_from([*valid, *others]), VALUES, max_size=2).map(lambda odd: valid | odd)


EVENTS = st.lists(objects(click("u"), ["timestamp", "User_ID", ""]), max_size=3)
BODIES = {
    "/recommend": objects({"user": 7}, ["history", "top", "new", "slots", "only", "exclude", "where", "at"])
    | st.builds(dict, history=EVENTS),
    "/similar": objects({"item": 3}, ["top", "only", "where", "at"]),
    "/explain": objects({"user": 7, "item": 3}, ["history", "at"]),
    "/interactions": EVENTS,
    "/items": st.lists(
        objects({"item_id": "x", "genres": "action", "title": "T", "price": 1.5}, ["released"]), max_size=2
    ),
}


@pytest.mark.parametrize("route", BODIES)
def test_no_body_gives_a_5xx_a_refusal_changes_nothing_and_what_is_taken_survives_a_restart(folder, route):
    def state(client):
        ranked = client.post("/recommend", json={"user": "u", "top": 5, "at": "2100-01-01"}).json()
        return ranked, client.get("/interactions").text, client.get("/items").text

    with serving(folder) as client:

        @settings(suppress_health_check=list(HealthCheck), max_examples=80)
        @given(BODIES[route] | VALUES)
        def post(body):
            before, reply = state(client), client.post(route, content=json.dumps(body), headers=JSON)
            assert reply.status_code < 500 and " failed: " not in reply.text
            assert reply.status_code == 200 or state(client) == before

        post()
        last = state(client)
    with serving(folder) as client:
        assert state(client)[1:] == last[1:]


@contextmanager
def real_server(folder, port=0):
    command = [sys.executable, "-m", "coldray", "serve", folder, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"COLUMNS": "80"}) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
            yield process, address
        finally:
            process.kill()


def test_under_load_with_a_refit_and_a_kill_no_acknowledged_event_is_lost_and_nothing_else_fails(folder, window):
    acknowledged, failures, killed, stop = [], [], threading.Event(), threading.Event()

    def visit(name):
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            for step in count():
                if stop.wait(0.01):
                    return
                was_killed = killed.is_set()
                try:
                    client.post("/interactions", json=[click(f"{name}-{step}")]).raise_for_status()
                    acknowledged.append(f"{name}-{step}")
                    assert client.post("/recommend", json={"user": f"{name}-{step}"}).json()["known_user"]
                except (httpx.HTTPError, AssertionError, KeyError) as error:
                    if not (isinstance(error, httpx.TransportError) and (was_killed or killed.is_set())):
                        failures.append(error)

    def wait_until(is_done):
        deadline = time.monotonic() + 120
        while not is_done():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def more_requests():
        goal = len(acknowledged) + 80
        wait_until(lambda: len(acknowledged) > goal)

    refit = window.results.fit("live")
    with ThreadPoolExecutor(8) as pool:
        try:
            with real_server(folder) as (process, address):
                clients = [pool.submit(visit, name) for name in "abcdefgh"]
                more_requests()
                refit.save(folder)
                wait_until(lambda: httpx.get(f"{address}/health", trust_env=False).json()["reloads"])
                more_requests()
                killed.set()
                process.kill()
            with real_server(folder, address.rpartition(":")[2]):
                more_requests()
                killed.clear()
                more_requests()
                stop.set()
                assert not any(one.result() for one in clients)
                stored = {row["user_id"] for row in httpx.get(f"{address}/interactions", trust_env=False).json()}
                last = httpx.post(f"{address}/recommend", json={"user": acknowledged[0]}, trust_env=False).json()
        finally:
            stop.set()
    assert failures == [] and set(acknowledged) <= stored and last["known_user"]
    assert coldray.load_model(folder).card == refit.card
