"""The UI's server and API, event logs, and the commands that open them."""

import json
import signal
import socket
import subprocess
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from helpers import COMMAND, ask, eventually, fetch, run, run_script, write_script
from prometheus_client.parser import text_string_to_metric_families

TOKEN = "a-token-of-my-own"


def test_nothing_is_served_without_the_token_and_the_port_closes_with_the_context(make_context):
    sc = make_context("local", {"firesteel.ui.token": TOKEN})
    root = sc.uiWebUrl.removesuffix(TOKEN)
    assert root.startswith("http://127.0.0.1:")
    for path in ["", "metrics", "api/settings", f"{TOKEN[:-1]}/api/jobs", f"x/{TOKEN}"]:
        assert fetch(root + path)[0] == fetch(root + path, "POST")[0] == 403
    assert fetch(root + "metrics", Authorization=f"Bearer {TOKEN}")[0] == 200
    assert fetch(root + "metrics", Authorization="Bearer no")[0] == 403
    for path in ["api/jobs/7", "api/jobs/x", "api/stages/-1", "nothing"]:
        assert fetch(f"{sc.uiWebUrl}/{path}")[0] == 404
    sc.stop()
    with pytest.raises(OSError, match="refused"):
        fetch(root)
    assert make_context("local").uiWebUrl != make_context("local").uiWebUrl
    assert make_context("local", {"spark.ui.enabled": "false"}).uiWebUrl is None


def test_a_busy_port_moves_to_the_next(make_context):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        sc = make_context("local", {"spark.ui.port": port})
        assert port < urlsplit(sc.uiWebUrl).port < port + 100 and ask(sc, "jobs") == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("spark.ui.port", "70000"),
        ("firesteel.ui.token", "short"),
        ("spark.redaction.regex", "("),
        ("spark.eventLog.dir", "hdfs://logs"),
        ("spark.eventLog.dir", "/dev/null/logs"),
    ],
)
def test_a_bad_setting_is_refused_by_name(make_context, tmp_path, name, value):
    settings = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": tmp_path, name: value}
    with pytest.raises((ValueError, OSError), match=name):
        make_context("local", settings)


def test_secrets_are_hidden(make_context, tmp_path):
    secrets = {
        "spark.hadoop.fs.s3a.secret.key": "hush1",
        "spark.executorEnv.DB": "hush2",
        "spark.my.url": "postgres://me:hush3@db/x",
        "spark.my.options": "-DPassword=hush4",
        "spark.my.pin": "hush5",
    }
    settings = {"spark.redaction.regex": "(?i)PIN", "spark.eventLog.dir": tmp_path}
    sc = make_context("local", secrets | settings | {"spark.eventLog.enabled": "true"})
    shown = ask(sc, "settings")
    assert shown["spark.master"] == "local" and {shown[name] for name in secrets} == {"(hidden)"}
    [log] = tmp_path.iterdir()
    assert "hush" not in log.read_text() and log.stat().st_mode & 0o077 == 0


def test_a_jobs_graph_shows_cached_and_skipped_stages(either_sc):
    sums = either_sc.range(5000, numSlices=3).map(lambda n: (n % 5, n)).reduceByKey(max, 2)
    texts = sums.mapValues(str).cache()
    texts.count()
    texts.union(sums).count()

    def shape(stage):
        calls = [(each["name"].split()[0], each["caching"]) for each in stage["operators"]]
        return (
            stage["state"],
            stage["parents"],
            [n if c == "never" else f"{n}:{c}" for n, c in calls],
        )

    assert list(map(shape, ask(either_sc, "jobs/0")["stages"])) == [
        ("succeeded", [], ["range", "map", "reduceByKey"]),
        ("succeeded", [0], ["reduceByKey", "mapValues:stores", "count"]),
    ]
    assert list(map(shape, ask(either_sc, "jobs/1")["stages"])) == [
        ("skipped", [], ["range", "map", "reduceByKey"]),
        ("succeeded", [2], ["reduceByKey", "mapValues:reads", "union", "count"]),
    ]
    spread = ask(either_sc, "stages/0")["spread"]
    assert [each["records"] for each in spread["quartiles"][::4]] == [1666, 1667]
    [cached] = ask(either_sc, "cache")
    assert cached["partitions"] == 2 and cached["name"].startswith("mapValues")
    assert sum(each["cached_bytes"] for each in ask(either_sc, "executors")) == cached["bytes"] > 0
    texts.unpersist()
    assert ask(either_sc, "cache") == []


def test_a_stage_tells_which_functions_ran_natively(make_context):
    sc = make_context("local[1]", {"firesteel.python.native": "true"})
    numbers = sc.range(100_000).filter(lambda n: n % 2).map(lambda n: n**20).map(str)
    numbers.keyBy(len).reduceByKey(lambda a, b: hash(a)).count()
    functions = [
        (each["name"].split()[0], each["native"] > 90_000, each["reason"].split(" (")[0])
        for each in ask(sc, "stages/0")["functions"]
    ]
    assert functions == [
        ("filter", True, "starts each task there, and takes odd records there"),
        ("map", False, "had too many records with no native answer"),
        ("map", False, "follows a step that runs there"),
        ("keyBy", False, "follows a step that runs there"),
        ("reduceByKey", False, "calls hash"),
    ]


def test_metrics_are_in_prometheuss_format(sc):
    sc.range(10, numSlices=2).count()
    with pytest.raises(ZeroDivisionError):
        sc.range(1, numSlices=1).foreach(lambda n: 1 / n)
    families = text_string_to_metric_families(fetch(f"{sc.uiWebUrl}/metrics")[1])
    values = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert (
        values["firesteel_jobs_total", "succeeded"] == values["firesteel_jobs_total", "failed"] == 1
    )
    assert (values["firesteel_records_total",], values["firesteel_executor_slots", "0"]) == (10, 2)


def test_a_forked_child_leaves_the_log_and_the_ui_alone(tmp_path):
    script = """
        import os, pyspark, sys, urllib.request
        conf = pyspark.SparkConf().set("spark.eventLog.enabled", "true")
        sc = pyspark.SparkContext("local", conf=conf)
        sc.range(3).count()
        if os.fork() == 0:
            sys.exit()
        os.wait()
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sc.uiWebUrl)
    """
    run_script(tmp_path, script, cwd=tmp_path)
    [log] = (tmp_path / "firesteel-events").iterdir()
    events = [json.loads(line).get("event") for line in log.read_text().splitlines()]
    assert events.count("job_ended") == events.count("application_ended") == 1


def logged(folder):
    return "".join(log.read_text() for log in folder.glob("*.jsonl"))


def test_the_log_of_a_killed_driver_opens_in_the_same_ui(tmp_path):
    script = """
        import pyspark, time
        sc = pyspark.SparkContext("local[2]")
        sc.range(9).count()
        sc.range(2).foreach(lambda _: time.sleep(1000))
    """
    logging = ["-c", "spark.eventLog.enabled=true", "-c", f"spark.eventLog.dir=file://{tmp_path}"]
    with subprocess.Popen([COMMAND, "submit", *logging, write_script(tmp_path, script)]) as driver:
        eventually(lambda: logged(tmp_path).count("task_started") == 4)
        driver.kill()
    with subprocess.Popen([COMMAND, "ui", tmp_path, "--port=0"], stdout=subprocess.PIPE) as server:
        try:
            history = SimpleNamespace(uiWebUrl=server.stdout.readline().decode().strip())
            assert ask(history, "application")["state"] == "cut_off"
            assert [job["state"] for job in ask(history, "jobs")] == ["running", "succeeded"]
            assert fetch(f"{history.uiWebUrl}/api/jobs/1/cancel", "POST")[0] == 404
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait(30) == -signal.SIGINT


def test_a_file_that_is_no_log_is_refused_by_name_and_none_is_overwritten(make_context, tmp_path):
    (tmp_path / "notes.txt").write_text('{"Event": "SparkListenerLogStart"}\n')
    for path, words in [("notes.txt", "notes.txt is not an event log"), (".", "no event log in")]:
        for command in ("ui", "report"):
            done = run(COMMAND, command, path, cwd=tmp_path, check=False)
            assert done.returncode == 1 and words in done.stderr
    make_context("local", {"spark.eventLog.enabled": "true", "spark.eventLog.dir": tmp_path}).stop()
    done = run(COMMAND, "report", ".", "-o", "notes.txt", cwd=tmp_path, check=False)
    assert "is no report" in done.stderr and "Spark" in (tmp_path / "notes.txt").read_text()
