"""The routes. They hold no ranking logic."""

import json
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Any

import pandas as pd
import prometheus_client as prometheus
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coldray.errors import InputError, StorageError
from coldray.server.bodies import Explain, Recommend, Rows, Similar
from coldray.server.guard import TOKEN, Guard
from coldray.server.keeper import Keeper
from coldray.server.store import Kind, Store
from coldray.serving.arguments import moment_of
from coldray.storage.locations import is_uri
from coldray.utils.periodic import every

_LOOK_SECONDS, _ROWS_AT_ONCE = 1.0, 5_000
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class _Json(JSONResponse):
    """ASCII holds any text, even half of a character."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def create_app(
    model: str | os.PathLike[str], *, store: str | os.PathLike[str] | None = None, plugins: Any = ()
) -> FastAPI:
    """The ASGI app that `coldray serve` runs, for the model in a folder. It needs the extra `serve`.

    `store` is the SQLite file of what it has acknowledged. By default that lies beside the folder, and `:memory:` keeps
    nothing. `plugins` is as in `load_model`. Its token comes from the environment's COLDRAY_TOKEN.
    """
    if store is None and is_uri(os.fspath(model)):
        raise InputError("A model at a URI has no folder to keep a store beside. Name a file with --store.")
    store = f"{os.path.abspath(os.path.expanduser(model))}.store.sqlite" if store is None else os.path.expanduser(store)
    keeper = Keeper(os.fspath(model), store, plugins)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with every(_LOOK_SECONDS, keeper.refresh):
            yield
        keeper.store.close()

    app = FastAPI(title="coldray", lifespan=lifespan, default_response_class=_Json, redoc_url=None)
    app.state.keeper = keeper
    _add_routes(app, keeper)
    _add_metrics(app, keeper)
    app.add_middleware(Guard, token=os.environ.get(TOKEN))

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        return _Json({"detail": str(error)}, 503 if isinstance(error, StorageError) else 400)

    @app.exception_handler(RequestValidationError)
    def refuse_body(request: Request, error: RequestValidationError) -> Response:
        # The usual reply would echo the input, which may be large or no valid JSON.
        first = error.errors()[0]
        return _Json({"detail": f"{'.'.join(map(str, first['loc'][:3]))[:200]}: {first['msg']}"}, 422)

    return app


def _add_routes(app: FastAPI, keeper: Keeper) -> None:
    @app.post("/recommend")
    def recommend(body: Recommend) -> Response:
        """One visit's list, and whether its user is known."""
        table = keeper.model.recommend(**dict(body))
        return _Json({"items": _rows(table), "known_user": table.attrs["known_user"]})

    @app.post("/similar")
    def similar(body: Similar) -> Response:
        """The items most like one."""
        return _Json({"items": _rows(keeper.model.similar(**dict(body)))})

    @app.post("/explain")
    def explain(body: Explain) -> Response:
        """Each signal's part of an item's score, and the items of the history that count most."""
        return _Json(asdict(keeper.model.explain(**dict(body))))

    @app.post("/interactions")
    def add_interactions(rows: Rows) -> Response:
        """Take in events, with the study's columns. The reply comes once they are on disk."""
        return _Json(keeper.add("interactions", rows))

    @app.post("/items")
    def add_items(rows: Rows) -> Response:
        """Add or replace items, with the study's columns."""
        return _Json(keeper.add("items", rows))

    @app.get("/interactions")
    def stored_interactions(since: str | None = None) -> Response:
        """The stored events, or those from a time on."""
        moment = -(2**63) if since is None else moment_of(since, "since", keeper.model._parts.event_rules.time_format)
        return StreamingResponse(_stored(keeper.store, "interactions", moment), media_type="application/json")

    @app.get("/items")
    def stored_items() -> Response:
        """The stored items."""
        return StreamingResponse(_stored(keeper.store, "items", -(2**63)), media_type="application/json")

    @app.get("/health")
    async def health() -> Response:
        """The model's card in brief. `fault` says why a newer model in its folder was not taken up."""
        card = keeper.model._card
        brief = card.model_dump(include={"entry", "fitted_at", "whole_lists"})
        data = card.data.model_dump(include={"users", "warm_items", "interactions", "until"})
        return _Json({"status": "ok", **brief, **data, "reloads": keeper.reloads, "fault": keeper.fault})


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [dict(zip(table.columns, row, strict=True)) for row in table.to_numpy(object).tolist()]


def _stored(store: Store, kind: Kind, since: int) -> Iterator[str]:
    """A JSON list, a part at a time."""
    after, opening = 0, "["
    while stored := store.rows(kind, after, since, _ROWS_AT_ONCE):
        yield opening + ",".join(json.dumps(row) for one in stored for row in one.rows)
        after, opening = stored[-1].number, ","
    yield "]" if after else "[]"


def _add_metrics(app: FastAPI, keeper: Keeper) -> None:
    registry = prometheus.CollectorRegistry()
    seconds = prometheus.Histogram(
        "coldray_request_seconds", "Time to answer", ["route", "status"], buckets=_BUCKETS, registry=registry
    )
    gauges = {
        "model_reloads": ("Models taken up since the start", lambda: keeper.reloads),
        "model_fault": ("1 while a newer model cannot be taken up", lambda: bool(keeper.fault)),
        "model_age_seconds": (
            "Time since the fit",
            lambda: time.time() - moment_of(pd.Timestamp(keeper.model._card.fitted_at), "") / 1e6,
        ),
    }
    for name, (meaning, value) in gauges.items():
        prometheus.Gauge(f"coldray_{name}", meaning, registry=registry).set_function(value)

    def timed(app: ASGIApp) -> ASGIApp:
        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            start = time.perf_counter()

            async def noting(message: Message) -> None:
                # Only a route's own path is a label, so no request can write into the metrics.
                if message["type"] == "http.response.start" and (route := scope.get("route")):
                    seconds.labels(route.path, message["status"]).observe(time.perf_counter() - start)
                await send(message)

            await app(scope, receive, noting)

        return answer

    app.add_middleware(timed)

    @app.get("/metrics")
    async def metrics() -> Response:
        """Prometheus text."""
        return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)
