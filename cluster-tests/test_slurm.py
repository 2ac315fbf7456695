import contextlib
import json
import os
import shutil
import signal
import uuid
import zlib
from pathlib import Path

import pytest
from helpers import COMMAND, ROOT, eventually, run, write_script
from hosts import PREFIX, bytes_sent, command_lines, link_cut, read_until, start, unplugged
from workloads import SMALL, command

SUBMIT = [COMMAND, "submit", "--master", "slurm", "--num-executors", "2"]
HOSTS = """
    import os, socket, time
    from pyspark import SparkContext
    sc = SparkContext()
    where = lambda _: time.sleep(0.2) or socket.gethostname()
    print(sc.defaultParallelism, sorted(set(sc.range(8, numSlices=8).map(where).collect())))
"""
ENDLESS = """
    import time
    from pyspark import SparkContext
    SparkContext().range(2).foreach(lambda _: print("running", flush=True) or time.sleep(600))
"""


def executors():
    return [line for host in (2, 3) for line in command_lines(host) if "firesteel" in line]


@pytest.fixture(autouse=True)
def nothing_is_left():
    yield
    eventually(lambda: not run("squeue", "--noheader").stdout and not executors())
    eventually(lambda: run("sinfo", "-h", "-o", "%D %t").stdout == "2 idle\n")


@pytest.fixture
def hidden():
    """A folder that the nodes cannot see."""
    folder = Path("/var/tmp", uuid.uuid4().hex)
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


FAULTS = {
    "no fault": (contextlib.nullcontext, ""),
    "node unplugged": (lambda: unplugged(3), "on h3 was lost: it sent no heartbeat"),
    "link between nodes cut": (lambda: link_cut(2, 3), "cannot be reached by the others"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["wordcount", "sort", "pagerank"])
@pytest.mark.parametrize("front", ["rust", "python"])
def test_digests_are_right_from_and_to_a_bucket(front, name, fault, data_in_bucket, s3, hidden):
    program, output = shutil.copy(command(front)[-1], hidden), uuid.uuid4().hex
    shutil.copy(ROOT / "bench/programs/harness.py", hidden)
    settings = ["--conf", "spark.log.level=INFO", "--conf", "spark.network.timeout=4s"]
    arguments = [name, data_in_bucket, "--master", "slurm", "--output", f"s3a://data/{output}"]
    driver = start(*SUBMIT, "--executor-cores", "1", *settings, program, *arguments)
    # Stage 0 is a warm-up. The driver is held, so that the job cannot end before the fault.
    log = read_until(driver.stderr, "stage 5 of" if name == "pagerank" else "stage 1 of")
    driver.send_signal(signal.SIGSTOP)
    with FAULTS[fault][0]():
        driver.send_signal(signal.SIGCONT)
        report, rest = driver.communicate(timeout=200)
    assert driver.returncode == 0 and FAULTS[fault][1] in rest, log + rest
    digest = json.loads(report)["digest"]
    if name == "sort":
        saved = list(s3.objects.filter(Prefix=output))
        assert [each.key.split("/", 1)[1] for each in saved[:2]] == ["_SUCCESS", "part-00000"]
        text = b"".join(each.get()["Body"].read() for each in saved)
        digest = [len(text), zlib.crc32(text)]
    assert digest == SMALL[name]


def test_within_an_allocation_all_of_it_is_used_with_no_other_setting(tmp_path):
    script, output = write_script(tmp_path, HOSTS), tmp_path / "output"
    batch = ["sbatch", "--wait", "--nodes=2", "--ntasks-per-node=3", f"--output={output}"]
    run(*batch, f"--wrap={COMMAND} submit --master slurm {script}")
    assert output.read_text() == "6 ['h2', 'h3']\n"


def test_outside_one_whole_nodes_are_asked_for_and_the_name_stays_text(tmp_path):
    name = f"a b; touch {tmp_path}/x $(touch {tmp_path}/x) '\" --help"
    script = write_script(
        tmp_path, HOSTS + '    print(os.popen("squeue -h -o %j").read().strip())\n'
    )
    assert run(*SUBMIT, "--name", name, script).stdout == f"8 ['h2', 'h3']\n{name}\n"
    assert not (tmp_path / "x").exists()


def test_barrier_tasks_are_told_each_others_addresses(tmp_path):
    script = """
        from pyspark import BarrierTaskContext, SparkContext
        infos = lambda _: [[info.address for info in BarrierTaskContext.get().getTaskInfos()]]
        first, second = SparkContext().range(2).barrier().mapPartitions(infos).collect()
        print(first == second, *sorted(first))
    """
    output = run(*SUBMIT, "--executor-cores", "1", write_script(tmp_path, script)).stdout
    assert output == "True 10.77.0.2:0 10.77.0.3:0\n"


def test_a_binary_that_the_nodes_can_see_needs_no_firesteel_command(data):
    report = run(*command("rust"), "grep", data, "--master", "slurm").stdout
    assert json.loads(report)["digest"] == SMALL["grep"]


def test_modules_and_files_travel_and_tasks_print_at_the_driver(hidden, tmp_path):
    (hidden / "shapes").mkdir()
    (hidden / "elsewhere").mkdir()
    write_script(hidden / "shapes", "SIDES = 4", "__init__.py")
    write_script(hidden / "elsewhere", "EXTRA = 5", "extra.py")
    (hidden / "words").write_text("flint")
    script = """
        import sys
        from pyspark import SparkContext, SparkFiles
        def report(_):
            import extra, shapes
            print(shapes.SIDES, extra.EXTRA, open(SparkFiles.get("words")).read())
            print("to standard error", file=sys.stderr)
        SparkContext().range(2, numSlices=2).foreach(report)
    """
    files = ["--py-files", hidden / "elsewhere/extra.py", "--files", hidden / "words"]
    done = run(*SUBMIT, *files, write_script(hidden, script))
    assert (done.stdout, done.stderr) == ("4 5 flint\n" * 2, "to standard error\n" * 2)


def test_a_large_broadcast_leaves_the_driver_once(make_context):
    sc = make_context("slurm", {"spark.executor.instances": "2", "spark.executor.cores": "1"})
    shared, before = sc.broadcast(os.urandom(20_000_000)), bytes_sent()
    both = sc.range(2, numSlices=2).barrier().mapPartitions(lambda _: [zlib.crc32(shared.value)])
    assert both.collect() == [zlib.crc32(shared.value)] * 2
    assert 20_000_000 < bytes_sent() - before < 30_000_000


def test_a_killed_executor_is_replaced_on_its_node(make_context):
    sc = make_context("slurm", {"spark.executor.instances": "2", "spark.executor.cores": "1"})
    spread = sc.range(1000, numSlices=4).repartition(4)
    assert spread.count() == 1000
    for process in run("ip", "netns", "pids", f"{PREFIX}3").stdout.split():
        if Path(f"/proc/{process}/cmdline").read_text().endswith("main()\0executor\0"):
            os.kill(int(process), signal.SIGKILL)
    assert spread.sum() == 499_500
    hosts = sc.range(2, numSlices=2).barrier().mapPartitions(lambda _: [os.uname().nodename])
    assert sorted(hosts.collect()) == ["h2", "h3"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_by_an_ended_driver_and_no_secret_is_on_a_command_line(tmp_path, ending):
    driver = start(*SUBMIT, write_script(tmp_path, ENDLESS))
    read_until(driver.stdout, "running")
    lines = [line for host in (1, 2, 3) for line in command_lines(host)]
    assert executors() and not any("secret" in line for line in lines if "pytest" not in line)
    driver.send_signal(ending)
    driver.communicate()


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_request_that_is_never_granted_is_withdrawn(tmp_path, is_killed):
    later = ["--conf", "firesteel.slurm.options=--begin=now+1hour"]
    timeout = ["--conf", "firesteel.executor.startTimeout=3s"]
    driver = start(*SUBMIT, *later, *timeout, write_script(tmp_path, HOSTS))
    eventually(lambda: "PENDING" in run("squeue", "-o", "%T").stdout)
    if is_killed:
        driver.kill()
    assert is_killed != ("Slurm granted no nodes within 3s" in driver.communicate()[1])


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("firesteel.slurm.partition=nowhere", "invalid partition specified: nowhere"),
        ("spark.executor.cores=500", "Requested partition configuration not available"),
        ("firesteel.executor.command=/no/such/program", "No such file or directory"),
        ("spark.driver.host=10.77.0.200", "cannot reach the driver at 10.77.0.200"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, setting, cause):
    timeout = "--conf=firesteel.executor.startTimeout=10s"
    done = run(*SUBMIT, timeout, "--conf", setting, write_script(tmp_path, HOSTS), check=False)
    assert done.returncode == 1 and cause in done.stderr, done.stderr


def test_a_path_that_a_host_lacks_is_named_with_that_host(hidden, tmp_path):
    (hidden / "input").write_text("a\n")
    script = f"from pyspark import *; print(SparkContext().textFile('{hidden}/input').count())"
    failure = run(*SUBMIT, write_script(tmp_path, script), check=False).stderr
    assert all(part in failure for part in (f"{hidden}/input", " on h", "same on every host"))

    # A batch script runs on the first node, so there the file is missing on the other one alone.
    job = f"seq 1000 >/var/tmp/input; {COMMAND} submit --master slurm {tmp_path}/job.py"
    write_script(tmp_path, script.replace(str(hidden), "/var/tmp").replace("')", "', 8)"))
    run("sbatch", "--wait", "--nodes=2", f"--output={tmp_path}/output", f"--wrap={job}")
    output = (tmp_path / "output").read_text()
    assert output.endswith("1000\n") and "failed on h3, and is tried again: cannot read" in output


def test_executors_started_by_hand_on_other_hosts_join_late_and_leave(make_context, tmp_path):
    ticket = tmp_path / "ticket"
    by_hand = f'until [ -s {ticket} ]; do sleep 0.1; done; exec "$@" <{ticket}'

    def join(host):
        enter = ["ip", "netns", "exec", f"{PREFIX}{host}", Path(os.environ["D"], "as"), f"h{host}"]
        return start(*enter, "sh", "-c", by_hand, "sh", COMMAND, "executor", "--cores", "1")

    first = join(2)
    sc = make_context("listen://0.0.0.0:7077", {"firesteel.listen.ticketFile": str(ticket)})
    spread = sc.range(1000, numSlices=4).repartition(4)
    assert spread.count() == 1000
    second = join(3)
    eventually(lambda: len(sc.statusTracker().getExecutorInfos()) == 2)
    first.send_signal(signal.SIGINT)
    first.communicate()
    assert spread.map(lambda _: os.uname().nodename).distinct().collect() == ["h3"]
    sc.stop()
    assert second.communicate() == ("", "") and second.returncode == 0
    assert not ticket.exists()
