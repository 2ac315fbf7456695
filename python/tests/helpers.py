import json
import os
import subprocess
import sys
import textwrap
import time
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).parents[2]
MASTERS = ["local[2]", "local-cluster[2,1,1024]"]
COMMAND = str(Path(sys.executable).with_name("firesteel"))


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.01)


def write_script(folder, source, name="job.py"):
    (folder / name).write_text(textwrap.dedent(source))
    return str(folder / name)


def run(*command, check=True, timeout=120, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def run_script(folder, source, *arguments, **options):
    script = write_script(folder, source)
    return run(sys.executable, "-m", "firesteel", script, *arguments, **options)


def stage_sizes(sc):
    """The number of tasks in each stage of the latest job; 0 for a skipped stage."""
    tracker = sc.statusTracker()
    job = tracker.getJobInfo(tracker.getJobIdsForGroup()[0])
    return [tracker.getStageInfo(stage).numTasks for stage in job.stageIds]


def processes_with(variable):
    """The live processes whose environment has this `NAME=value`."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            if variable.encode() in Path("/proc", name, "environ").read_bytes().split(b"\0"):
                found.append(int(name))
        except OSError:
            pass
    return found


def fetch(url, method="GET", **headers):
    """The status and the text of an answer."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(url, method=method, headers=headers)) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code, refusal.read().decode()


def ask(sc, path):
    """What the JSON API answers."""
    status, text = fetch(f"{sc.uiWebUrl}/api/{path}")
    assert status == 200, text
    return json.loads(text)
