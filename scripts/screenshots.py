"""Runs a small application and saves each page of its UI, light and dark, in a folder."""

import contextlib
import random
import sys
import tempfile
import threading
import time
from pathlib import Path

import firesteel

sys.path.insert(0, str(Path(__file__).parents[1] / "python" / "tests"))
from browser import chromium

PAGES = ["jobs", "jobs/1", "jobs/2", "jobs/3", "stages", "stages/3", "findings", "executors"]
SHOP = """
def parse(line):
    customer, product, cents = line.split(",")
    return customer, (product, int(cents))

def price(order):
    task = firesteel.TaskContext.get()
    if (task.partitionId(), task.attemptNumber(), order[0]) == (3, 0, "c7"):
        raise ConnectionError("the price service is busy")
    return order[0], order[1][1]

orders = sc.textFile(f"{folder}/orders.csv", 12).map(parse).cache()
regions = sc.range(5000).map(lambda n: (f"c{n}", n % 9)).partitionBy(8)
regions.count()
sc.setJobDescription("Revenue by region")
spent = orders.map(price).join(regions, 8)
spent.values().map(lambda pair: pair[::-1]).reduceByKey(lambda a, b: a + b, 4).collect()
sc.setJobDescription("Refunds")
with contextlib.suppress(ValueError):
    sc.textFile(f"{folder}/refunds.csv").map(parse).groupByKey().count()
scores = orders.groupByKey(40).mapPartitions(lambda all: time.sleep(1.5) or all)

def score():
    sc.setJobDescription("Score customers")
    with contextlib.suppress(firesteel.JobError):
        scores.sortByKey().count()

threading.Thread(target=score).start()
"""


def run_shop(sc: firesteel.SparkContext, folder: Path) -> None:
    """Leaves one job running, after three of which one has failed."""
    draw = random.Random(1)
    customers = (draw.choice(["guest", f"c{draw.randrange(5000)}"]) for _ in range(2_000_000))
    (folder / "orders.csv").write_text(
        "".join(f"{c},p1,{draw.randrange(9999)}\n" for c in customers)
    )
    (folder / "refunds.csv").write_text("c1,p2,300\n" * 4116 + "c9,p4,12.50\n")
    (folder / "shop.py").write_text(SHOP)
    names = {"sc": sc, "folder": folder, "__name__": "__main__"}
    names |= {module.__name__: module for module in (contextlib, firesteel, threading, time)}
    exec(compile(SHOP, folder / "shop.py", "exec"), names)


def main() -> None:
    """The README's picture is `jobs-1-light.png`."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        sc = firesteel.SparkContext("local-cluster[2,2,2048]", "Shop report")
        run_shop(sc, Path(folder))
        time.sleep(2)
        for scheme in ("light", "dark"):
            page = browser.new_page(color_scheme=scheme, viewport={"width": 1280, "height": 600})
            for place in [*PAGES, "settings"]:
                page.goto(f"{sc.uiWebUrl}#/{place}")
                time.sleep(0.3)
                name = f"{place.replace('/', '-')}-{scheme}.png"
                page.screenshot(path=Path(sys.argv[1], name), full_page=True)
        sc.stop()


if __name__ == "__main__":
    main()
