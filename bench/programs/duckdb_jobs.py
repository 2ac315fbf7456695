"""Three of the workloads in DuckDB's SQL. Arguments: NAME DATA_DIR THREADS."""

import json
import sys
import tempfile
import time
import zlib
from typing import Any

import duckdb

# The files have no quotes, and the text no tabs.
LINES = "read_csv($file, columns={'line': 'VARCHAR'}, delim='\t', quote='', auto_detect=false)"


def wordcount(db: Any, data: str, out: str) -> list[int]:
    words = f"SELECT unnest(string_split(line, ' ')) AS word FROM {LINES}"
    counts = f"SELECT word, count(*) AS n FROM ({words}) GROUP BY word"
    query = f"SELECT word, n, count(*) OVER () FROM ({counts}) ORDER BY n DESC, word LIMIT 20"
    top = db.execute(query, {"file": f"{data}/text.txt"}).fetchall()
    listing = "".join(f"{word} {count}\n" for word, count, _ in top)
    return [top[0][2], sum(count for _, count, _ in top), zlib.crc32(listing.encode())]


def sort(db: Any, data: str, out: str) -> list[int]:
    ordered = f"SELECT line FROM {LINES} ORDER BY left(line, 10)"
    copy = f"COPY ({ordered}) TO '{out}' (FORMAT csv, HEADER false, QUOTE '')"
    db.execute(copy, {"file": f"{data}/records.txt"})
    return []


def join(db: Any, data: str, out: str) -> list[int]:
    query = """
        SELECT sum(cents)
        FROM read_csv($orders, auto_detect=false, columns=
            {'id': 'BIGINT', 'customer': 'BIGINT', 'cents': 'BIGINT', 'day': 'VARCHAR'})
        JOIN read_csv($customers, auto_detect=false, columns=
            {'customer': 'BIGINT', 'region': 'VARCHAR', 'name': 'VARCHAR'}) USING (customer)
        GROUP BY region ORDER BY region
    """
    files = {name: f"{data}/{name}.csv" for name in ("orders", "customers")}
    return [cents for (cents,) in db.execute(query, files).fetchall()]


def main() -> None:
    name, data, threads = sys.argv[1:]
    db = duckdb.connect(config={"threads": int(threads), "autoinstall_known_extensions": False})
    db.execute("SELECT 1")
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        digest = {job.__name__: job for job in (wordcount, sort, join)}[name](
            db, data, f"{scratch}/out"
        )
        seconds = time.perf_counter() - start
        if not digest:
            size = crc = 0
            with open(f"{scratch}/out", "rb") as file:
                while block := file.read(1 << 20):
                    size, crc = size + len(block), zlib.crc32(block, crc)
            digest = [size, crc]
    print(json.dumps({"name": name, "job_seconds": seconds, "digest": digest}))


if __name__ == "__main__":
    main()
