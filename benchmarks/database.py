"""The memory and time of reading a log from PostgreSQL, beside those of the same rows from Parquet.

python -m benchmarks.database [ROWS]
"""

import json
import os
import subprocess
import sys
import tempfile
from urllib.parse import quote

import psycopg
from pyarrow import csv, parquet

from tests.ingest import postgres

READ = """
import json, sys, time
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.load import load_dataset
start = time.process_time()
events = len(load_dataset(DataSettings(**json.loads(sys.argv[1])), need_time=True).events.user)
peak = int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) / 2**10
print(json.dumps([events, peak, time.process_time() - start]))
"""
TABLES = {
    "interactions": """SELECT 'u' || n * 7919 % 200003 AS user_id, n * 104729 % 50021 AS item_id, 1 + n % 5 AS rating,
        timestamp '2024-01-01' + n * interval '1 second' AS timestamp FROM generate_series(1::bigint, {rows}) n""",
    "items": "SELECT n AS item_id, 'g' || n % 20 AS genre FROM generate_series(0, 50020) n",
}


def main(rows: int) -> None:
    with postgres.server() as port, tempfile.TemporaryDirectory() as folder:
        url = f"postgresql://shop:{quote(postgres.PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        with psycopg.connect(url) as connection:
            for name, query in TABLES.items():
                connection.execute(f"CREATE UNLOGGED TABLE {name} AS {query.format(rows=rows)}")
                with (
                    open(text := f"{folder}/rows.csv", "wb") as file,
                    connection.cursor().copy(f"COPY {name} TO STDOUT CSV HEADER") as copy,
                ):
                    file.writelines(copy)
                parquet.write_table(csv.read_csv(text), f"{folder}/{name}.parquet")
                os.remove(text)
        sources = {
            "Parquet": {name: f"{folder}/{name}.parquet" for name in TABLES},
            "PostgreSQL": {name: {"database": url, "table": name} for name in TABLES},
        }
        found = {
            name: json.loads(subprocess.check_output([sys.executable, "-c", READ, json.dumps(data)]))
            for name, data in sources.items()
        }
    for name, (events, peak, seconds) in found.items():
        print(
            f"{name}: {events:,} events, {peak:,.0f} MiB ({peak / found['Parquet'][1]:.2f} times), {seconds:.0f} CPU s"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
