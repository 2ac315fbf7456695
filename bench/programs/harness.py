"""Times one job of a PySpark program, and prints one line of JSON."""

import argparse
import glob
import json
import os
import tempfile
import time
import zlib
from collections.abc import Iterable
from typing import Any

from pyspark import SparkConf, SparkContext


def digest_of_files(directory: str) -> list[int]:
    size = crc = 0
    for path in sorted(glob.glob(f"{glob.escape(directory)}/part-*")):
        with open(path, "rb") as part:
            while block := part.read(1 << 20):
                size += len(block)
                crc = zlib.crc32(block, crc)
    return [size, crc]


def main(jobs: Iterable[Any]) -> None:
    """Runs the job that the command line names."""
    workloads = {job.__name__: job for job in jobs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=workloads)
    parser.add_argument("data_dir")
    parser.add_argument("--master", default="local[2]")
    parser.add_argument("--output", help="where a job saves; then its digest is not computed")
    parser.add_argument("--conf", action="append", default=[], metavar="NAME=VALUE")
    args = parser.parse_args()

    conf = SparkConf().setMaster(args.master).setAppName(args.name)
    conf.set("spark.ui.enabled", "false").set("spark.ui.showConsoleProgress", "false")
    conf.set("spark.driver.memory", os.environ.get("DRIVER_MEMORY", "4g"))
    conf.setAll([setting.split("=", 1) for setting in args.conf])
    if args.master.startswith("local"):
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        conf.set("spark.driver.host", "127.0.0.1")

    with SparkContext(conf=conf) as sc, tempfile.TemporaryDirectory() as scratch:
        sc.setLogLevel(conf.get("spark.log.level", "ERROR"))
        sc.parallelize(range(2), 2).map(lambda x: x + 1).count()
        out = os.path.join(scratch, "out")
        data = args.data_dir if "://" in args.data_dir else os.path.abspath(args.data_dir)
        start = time.perf_counter()
        digest = workloads[args.name](sc, data, args.output or out)
        seconds = time.perf_counter() - start
        if digest is None:
            digest = digest_of_files(out)
        print(
            json.dumps({"name": args.name, "job_seconds": round(seconds, 4), "digest": digest}),
            flush=True,
        )
