"""`recommend` and `update` beside implicit's `recommend`, before and after a million events, and the server's pace.

    COLDRAY_DATA=... python benchmarks/live.py [DATASET ...]

All runs on one thread. The server shares the machine with its client, which keeps four requests under way.
"""

import http.client
import json
import socket
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Process

import numpy as np
import pandas as pd
import uvicorn
from harness import real_tables
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

import coldray
from coldray.server import create_app
from coldray.utils.threads import one_thread

STUDY = {"scenario": "launch", "windows": 4, "visits": 100, "donors": ["als"], "methods": ["live"], "tune": False}
CALLS, MORE_EVENTS, SECONDS = 500, 1_000_000, 4


def milliseconds(calls, arguments):
    """The median and the 99th percentile of each call. They take turns, so that all meet the same disturbances."""
    spent = np.empty((len(arguments), len(calls)))
    for row, own in enumerate(arguments):
        for column, call in enumerate(calls.values()):
            start = time.thread_time()
            call(own)
            spent[row, column] = 1e3 * (time.thread_time() - start)
    return pd.DataFrame(np.quantile(spent[20:], [0.5, 0.99], axis=0), ["median", "p99"], list(calls))


def serve(folder, listening):
    app = create_app(folder, store=":memory:")
    app.post("/empty")(lambda: None)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listening])


def requests_a_second(port, route, users):
    def client(first):
        connection, count, end = http.client.HTTPConnection("127.0.0.1", port), 0, time.perf_counter() + SECONDS
        while time.perf_counter() < end:
            body = json.dumps({"user": users[(first + 4 * count) % len(users)]})
            connection.request("POST", route, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            count += bool(reply.read() and reply.status == 200)
        return count

    with ThreadPoolExecutor(4) as pool:
        return sum(pool.map(client, range(4))) / SECONDS


def measure(dataset, folder):
    model = coldray.evaluate(*real_tables(dataset), **STUDY, serial=True, quiet=True).fit("live", out=folder)
    parts, rng = model._parts, np.random.default_rng(0)
    pairs, rules = parts.state.pairs, parts.event_rules
    items = np.concatenate([parts.warm_ids, parts.state.more_items])
    matrix = sparse.csr_matrix((pairs.weight, (pairs.user, pairs.item)), (len(model.user_ids), len(items)))
    peer = AlternatingLeastSquares(64, iterations=2, num_threads=1)
    peer.fit(matrix, show_progress=False)
    # Users are drawn as visits draw them, so heavy ones count more.
    users, end = rng.choice(pairs.user, CALLS), int(pairs.time.max())
    histories, weight = {user: matrix[user] for user in users}, {rules.weight: 5} if rules.weight else {}

    def event(user):
        moment = pd.Timestamp(end + int(rng.integers(10**9)), unit="us").isoformat()
        return {rules.user: model.user_ids[user], rules.item: rng.choice(items), rules.time: moment, **weight}

    events = {user: event(user) for user in users}
    calls = {
        "implicit": lambda user: peer.recommend(user, histories[user], recalculate_user=True),
        "recommend": lambda user: model.recommend(model.user_ids[user]),
        "update": lambda user: model.update([events[user]]),
    }
    before = milliseconds(calls, users)
    later = pd.to_datetime(end + 10**9 + np.sort(rng.integers(10**12, size=MORE_EVENTS)), unit="us")
    others = {rules.user: rng.integers(100_000, size=MORE_EVENTS) + 10**9, rules.time: later, **weight}
    start = time.process_time()
    model.update(pd.DataFrame({rules.item: items[rng.choice(pairs.item, MORE_EVENTS)], **others}))
    print(f"{dataset}: a million events in {time.process_time() - start:.1f} s")
    end, events = end + 2 * 10**12, {}
    events |= {user: event(user) for user in users}
    table = pd.concat({"at first": before, "after them": milliseconds(calls, users)})
    print(table.assign(times=table["recommend"] / table["implicit"]).round(2))

    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        (server := Process(target=serve, args=(folder, listening))).start()
        try:
            port, ids = listening.getsockname()[1], model.user_ids[users].tolist()
            _, *paces = (requests_a_second(port, route, ids) for route in ("/empty", "/empty", "/recommend"))
        finally:
            server.terminate()
    print("Requests a second: {:,.0f} of an empty route, {:,.0f} of /recommend".format(*paces), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ["ifdb", "travel-se"]:
        with tempfile.TemporaryDirectory() as scratch, one_thread():
            measure(name, f"{scratch}/model")
