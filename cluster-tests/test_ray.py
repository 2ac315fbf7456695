import json
import os
import signal
import sys
import time

import pytest
import ray
from helpers import COMMAND, eventually, run, write_script
from hosts import command_lines, read_until, start
from ray.cluster_utils import Cluster
from workloads import SMALL, command


def executors():
    return [line for line in command_lines(0) if "firesteel._process" in line]


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=1, num_gpus=0, include_dashboard=False)
    yield cluster
    cluster.shutdown()


@pytest.fixture
def master(cluster):
    yield f"ray://{cluster.address}"
    eventually(lambda: not executors())


@pytest.mark.parametrize("name", ["wordcount", "pagerank"])
def test_digests_are_right(master, data, name):
    report = run(*command("python"), name, data, "--master", master).stdout
    assert json.loads(report)["digest"] == SMALL[name]


def test_each_node_has_an_executor_and_a_killed_actor_is_replaced(master, make_context):
    def node_and_actor(_):
        process = os.getpid()
        for _ in ("worker", "fork server", "executor"):
            with open(f"/proc/{process}/stat") as stat:
                process = int(stat.read().rpartition(")")[2].split()[1])
        time.sleep(0.1)
        return [(os.environ["RAY_RAYLET_PID"], process)]

    ray.init(address=master.removeprefix("ray://"))
    sc = make_context("ray://")
    both, spread = sc.range(2, numSlices=2).barrier(), sc.range(1000, numSlices=4).repartition(4)
    before = dict(both.mapPartitions(node_and_actor).collect())
    assert len(before) == 2 and spread.count() == 1000
    os.kill(min(before.values()), signal.SIGKILL)
    eventually(lambda: len(executors()) < 6)
    assert spread.sum() == 499_500
    eventually(lambda: len(sc.statusTracker().getExecutorInfos()) == 2)
    assert dict(both.mapPartitions(node_and_actor).collect()).keys() == before.keys()
    sc.stop()
    assert ray.is_initialized()
    ray.shutdown()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_by_a_driver_that_is_ended(master, tmp_path, ending):
    script = """
        import time
        from pyspark import SparkContext
        SparkContext().range(2).foreach(lambda _: print("running", flush=True) or time.sleep(600))
    """
    driver = start(COMMAND, "submit", "--master", master, write_script(tmp_path, script))
    read_until(driver.stdout, "running")
    driver.send_signal(ending)
    driver.communicate()


def test_asking_for_more_than_a_node_has_is_refused(master):
    script = f"from firesteel import *; SparkContext('{master}', conf=SparkConf().set(CORES, '9'))"
    script = script.replace("CORES", "'spark.executor.cores'")
    failure = run(sys.executable, "-c", script, check=False).stderr
    assert "no node of the Ray cluster has 9 CPUs" in failure
