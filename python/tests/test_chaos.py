"""The data workloads, while their executors are killed and frozen and their files are damaged.

`CHAOS_ROUNDS` sets the number of rounds. `CHAOS_DATA` names the benchmark's full-size input,
which is then run in a release build.
"""

import contextlib
import functools
import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from contexts import NATIVE
from helpers import eventually, processes_with
from workloads import FULL_SIZE, SMALL, command

FULL_DATA = os.environ.get("CHAOS_DATA")
# So little memory that blocks lie in files.
MASTER = f"local-cluster[3,1,{48 if FULL_DATA else 1}]"
PROGRAMS = [(front, name) for name in SMALL for front in ("rust", "python")]


def children(process, sweepers=False):
    """The child processes that run firesteel, or else those that watch a scratch folder."""
    found = {}
    for listing in Path(f"/proc/{process}/task").glob("*/children"):
        for child in listing.read_text().split():
            words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
            if len(words) > 1 and ("firesteel-sweeper" in words) == sweepers:
                found[int(child)] = words[-2]
    return found


def damage(how, executor, rng):
    folder = Path(rng.choice([*children(executor, sweepers=True).values()]))
    files = sorted(folder.iterdir())
    if how == "remove folder":
        return shutil.rmtree(folder)
    for path in rng.sample(files, rng.randint(1, len(files))):
        if how == "delete":
            path.unlink()
            continue
        with path.open("r+b") as file:
            place = file.seek(rng.randint(0, path.stat().st_size))
            file.truncate(place) if how == "truncate" else file.write(rng.randbytes(8))


def strike(driver, rng):
    """Causes one fault, and names it. Its victim may be gone or not there yet, which raises."""
    executor = rng.choice([*children(driver)])
    faults = ["kill", "terminate", "freeze", "stutter", "kill worker", "kill fork server"]
    fault = rng.choice([*faults, "delete", "truncate", "corrupt", "remove folder"])
    match fault:
        case "kill":
            os.kill(executor, signal.SIGKILL)
        case "terminate":
            os.kill(executor, signal.SIGTERM)
        case "freeze":
            os.kill(executor, signal.SIGSTOP)
        case "stutter":
            os.kill(executor, signal.SIGSTOP)
            time.sleep(rng.uniform(0, 1))
            os.kill(executor, signal.SIGCONT)
        case "kill fork server":
            os.kill(rng.choice([*children(executor)]), signal.SIGKILL)
        case "kill worker":
            os.kill(rng.choice([*children(rng.choice([*children(executor)]))]), signal.SIGKILL)
        case _:
            damage(fault, executor, rng)
    return fault


def start(front, name, data, scratch):
    settings = {"spark.network.timeout": "3s", "spark.local.dir": str(scratch)}
    settings["firesteel.python.native"] = NATIVE
    program = command(front, *["--release"] * bool(FULL_DATA))
    return subprocess.Popen(
        [*program, name, FULL_DATA or data, "--master", MASTER],
        env=os.environ | {"FIRESTEEL_CONF": json.dumps(settings), "CHAOS_RUN": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@functools.cache
def clean_times(front, name, data):
    """When the job of an undisturbed run begins, and how long it takes."""
    driver = start(front, name, data, data.parent)
    started = time.monotonic()
    seconds = json.loads(driver.stdout.readline())["job_seconds"]
    begins = max(0, time.monotonic() - started - seconds)
    driver.communicate()
    return min(begins, 0.5), seconds


@pytest.mark.parametrize("seed", range(int(os.environ.get("CHAOS_ROUNDS", len(PROGRAMS)))))
def test_the_digest_is_right_whatever_happens_to_executors(seed, data, tmp_path):
    rng, (front, name) = random.Random(seed), PROGRAMS[seed % len(PROGRAMS)]
    begins, seconds = clean_times(front, name, data)
    driver, faults = start(front, name, data, tmp_path), []
    time.sleep(begins / 2)
    # A fourth could be the fourth crash of one task, which rightly fails its job.
    for count in range(1, 4):
        time.sleep(rng.uniform(0, seconds / 2))
        while len(faults) < count and driver.poll() is None:
            with contextlib.suppress(OSError, IndexError, ValueError):
                faults.append(strike(driver.pid, rng))
    output, errors = driver.communicate(timeout=240)
    print(f"{front} {name}: {faults}")
    assert driver.returncode == 0, errors
    assert json.loads(output)["digest"] == (FULL_SIZE if FULL_DATA else SMALL)[name]
    eventually(lambda: not processes_with(f"CHAOS_RUN={tmp_path}") and not any(tmp_path.iterdir()))


def test_an_executor_that_is_killed_on_its_way_is_replaced(data, tmp_path):
    driver = start("python", "grep", data, tmp_path)
    while True:
        with contextlib.suppress(OSError, ValueError):
            os.kill(min(children(driver.pid)), signal.SIGKILL)
            break
    output, errors = driver.communicate(timeout=240)
    assert driver.returncode == 0, errors
    assert json.loads(output)["digest"] == SMALL["grep"]
