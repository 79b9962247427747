"""The reader of a table or a query in a database. It only reads, and streams the rows into Arrow."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from coldray.errors import InputError, suggest, without_passwords
from coldray.ingest import messages
from coldray.ingest.table import values
from coldray.ingest.table.column_names import named_as
from coldray.ingest.table.table import Table, by_name
from coldray.ingest.table_sources import DatabaseTable
from coldray.limits import check_limit
from coldray.storage.locations import is_uri

_BATCH_ROWS = 20_000
_MOST_TABLES = 200
# For a URL that names no driver: the driver, and the extra that installs it.
_DRIVERS = {
    **dict.fromkeys(("postgresql", "postgres"), ("postgresql+psycopg", "postgres")),
    **dict.fromkeys(("mysql", "mariadb"), ("mysql+pymysql", "mysql")),
}
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    **dict.fromkeys(("mysql", "mariadb"), "START TRANSACTION READ ONLY"),
    "oracle": "SET TRANSACTION READ ONLY",
}
_QUOTES_AND_COMMENTS = r"""(?s)'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/"""
_WRITES = r"(?i);|\b(into|delete\s+from|update\s+\S+\s+set)\b"


def read_database(source: DatabaseTable, what: str) -> Table:
    """All the rows, or else an error."""
    if source.table is None and source.query is None:
        raise listing_tables(source.database, what)
    query = None if source.query is None else _one_select(source.query, source.name)
    with _connected(source.database) as connection:
        statement = _all_rows(connection, source) if query is None else None
        streaming = connection.execution_options(stream_results=True, no_parameters=query is not None)
        result = streaming.exec_driver_sql(str(query)) if statement is None else streaming.execute(statement)
        names, rows = list(result.keys()), 0
        check_limit("columns in a table", len(names), source.name)
        parts: list[list[values.Column]] = [[] for _ in names]
        for batch in result.partitions(_BATCH_ROWS):
            check_limit("rows in a table", rows := rows + len(batch), source.name)
            for own, cells in zip(parts, zip(*batch, strict=True), strict=True):
                own.append(values.from_cells(list(cells)))
    if not rows:
        raise InputError(f"{source.name} gives no rows. Check the `{'query' if query else 'table'}` of the {what}.")
    return Table(source.name, rows, by_name(source.name, names, list(map(values.stacked, parts))))


def columns_by_table(database: str) -> dict[str, list[str]]:
    """The columns of the tables and views in a database's default schema."""
    with _connected(database) as connection:
        inspector = sql.inspect(connection)
        names = _table_names(connection, None)[:_MOST_TABLES]
        return {name: [column["name"] for column in inspector.get_columns(name)] for name in names}


def listing_tables(database: str, what: str | None = None) -> InputError:
    """The error for a database that stands where a table should. It offers those whose columns fit."""
    tables, offers = columns_by_table(database), dict[str, dict[str, str]]()
    for name, columns in tables.items():
        user, item = (named_as(role, columns) for role in ("user", "item"))
        if item:
            offers.setdefault(
                "interactions" if user else "items", {"database": without_passwords(database), "table": name}
            )
    listed = messages.some((f"{name} ({messages.some(columns, 4)})" for name, columns in tables.items()), 12, 80)
    offers = {key: offer for key, offer in offers.items() if what in (None, key)}
    mend = "Name one as `{database: ..., table: NAME}`, or give a `query`."
    mend += f" If they are the likely ones, {messages.paste(**offers)}" if offers else ""
    return InputError(f"{database} is a database, with the tables {listed or 'none'}. {mend}")


def _one_select(query: str, name: str) -> str:
    """Not every database has transactions that only read, so the statement is examined too."""
    query = query.strip().removesuffix(";")
    code = re.sub(_QUOTES_AND_COMMENTS, " ", query).strip().removesuffix(";")
    if not re.match(r"(?i)[\s(]*(select|with|values|table|from)\b", code) or re.search(_WRITES, code):
        raise InputError(f"{name}: a `query` can only read. Give one SELECT statement.")
    return query


def _table_names(connection: sql.Connection, schema: str | None) -> list[str]:
    inspector = sql.inspect(connection)
    return sorted([*inspector.get_table_names(schema), *inspector.get_view_names(schema)])


def _all_rows(connection: sql.Connection, source: DatabaseTable) -> sql.Select:
    name, schema, inspector = str(source.table), None, sql.inspect(connection)
    if not inspector.has_table(name) and (parted := name.partition("."))[0] in inspector.get_schema_names():
        schema, _, name = parted
    if not inspector.has_table(name, schema):
        names = _table_names(connection, schema)
        if len(alike := [one for one in names if one.lower() == name.lower()]) != 1:
            raise InputError(f"{source.database} has no table {source.table!r}. {suggest(name, names)}")
        name = alike[0]
    return sql.select(sql.text("*")).select_from(sql.table(name, schema=schema))


@contextmanager
def _connected(database: str) -> Iterator[sql.Connection]:
    """A connection that only reads, and is never committed. What goes wrong within becomes a message."""
    url, doing = _url(database), "connect to"
    try:
        with _engine(url, database).connect() as connection:
            doing = "read from"
            if statement := _READ_ONLY.get(url.get_backend_name()):
                connection.exec_driver_sql(statement)
            yield connection
    except InputError:
        raise
    # A driver's own errors come through a streamed result, and have no common class.
    except Exception as error:
        cause = " ".join(str(getattr(error, "orig", None) or error).split())[:300]
        cause = cause.replace(url.password, "***") if url.password else cause
        if "password" in cause.lower() or "access denied" in cause.lower():
            cause += ". Give the password in the environment, as in user:${DB_PASSWORD}@host"
        raise InputError(f"Cannot {doing} {database}: {cause.rstrip('.')}. No row was used.") from None


def _engine(url: sql.URL, database: str) -> sql.Engine:
    if url.drivername in ("sqlite", "sqlite+pysqlite"):
        if not (path := Path(url.database or "")).is_file():
            raise InputError(f"The SQLite file {url.database} does not exist.")
        address = f"{path.resolve().as_uri()}?mode=ro"
        return sql.create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(address, uri=True), poolclass=sql.NullPool
        )
    driver, extra = _DRIVERS.get(url.drivername, (url.drivername, ""))
    patience = {"connect_timeout": 10} if extra and "connect_timeout" not in url.query else {}
    try:
        return sql.create_engine(url.set(drivername=driver), poolclass=sql.NullPool, connect_args=patience)
    except (ImportError, NoSuchModuleError) as error:
        mend = f'To add it, run: pip install "coldray[{extra}]"' if extra else "Install its driver for SQLAlchemy."
        raise InputError(f"{database} needs a driver that is not installed ({error}). {mend}") from None


def _url(database: str) -> sql.URL:
    """A password is filled in after parsing, so that it may hold any character."""
    found = re.search(r"://[^:/@]*(:(\$\{\w+\}))@", database)
    written = _from_environment(database.replace(found[1], "", 1) if found else database)
    if not is_uri(written):
        return sql.URL.create("sqlite", database=written)
    try:
        url = sql.make_url(written)
    except (SQLAlchemyError, ValueError):
        url = None
    # Part of a password would be taken for the host, and be shown.
    if url is None or "@" in (url.host or ""):
        raise InputError(f"{database} is no URL such as postgresql://user:${{DB_PASSWORD}}@host/shop.")
    return url.set(password=_from_environment(found[2])) if found else url


def _from_environment(text: str) -> str:
    for name in re.findall(r"\$\{(\w+)\}", text):
        if name not in os.environ:
            raise InputError(f"The `database` names the variable {name}, which the environment does not have. Set it.")
    return re.sub(r"\$\{(\w+)\}", lambda found: os.environ[found[1]], text)
