"""Real pods, on an emulated node with 2 GB. It is slow, so nothing here hurries."""

import json

import pytest
from helpers import eventually
from hosts import read_until
from namespaces import Namespace
from workloads import EXPECTED, command

SMALL_PODS = {
    "spark.executor.memory": "128m",
    "spark.executor.memoryOverhead": "256m",
    "spark.kubernetes.executor.request.cores": "100m",
    "spark.kubernetes.container.image.pullPolicy": "Never",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
}


@pytest.fixture
def namespace(tmp_path):
    namespace = Namespace(tmp_path)
    yield namespace
    eventually(namespace.is_empty)


def test_a_python_job_survives_a_deleted_pod(namespace):
    script = """
        import socket, time
        from pyspark import SparkContext
        sc = SparkContext()
        def slowly(numbers):
            print("reducing on", socket.gethostname(), flush=True)
            time.sleep(4)
            return numbers
        print(sc.range(1000, numSlices=4).repartition(6).mapPartitions(slowly).sum())
        hosts = sc.range(2, numSlices=2).barrier().mapPartitions(lambda _: [socket.gethostname()])
        print(len(set(hosts.collect())))
    """
    driver = namespace.submit(script=script, settings=SMALL_PODS)
    pod = read_until(driver.stdout, "reducing on").split()[-1]
    namespace.kubectl("delete", "pod", pod)
    output, log = driver.communicate()
    assert output.endswith("499500\n2\n") and f"its pod {pod} was deleted" in log, log


def test_a_rust_binary_is_fetched_by_the_pods(namespace, data):
    [binary] = command("rust", "--release")
    arguments = ["wide_shuffle", data, "--master", "k8s://"]
    output, log = namespace.submit(binary, *arguments, settings=SMALL_PODS).communicate()
    assert json.loads(output)["digest"] == EXPECTED["wide_shuffle"], log


def test_a_pod_that_runs_out_of_memory_and_a_missing_image_are_told_in_plain_words(namespace):
    script = "from pyspark import *; SparkContext().range(1).foreach(lambda _: b'x' * 600_000_000)"
    log = namespace.submit("--num-executors=1", script=script, settings=SMALL_PODS).communicate()[1]
    assert "ran out of memory (OOMKilled)" in log and "in 4 attempts" in log, log
    absent = SMALL_PODS | {"spark.kubernetes.container.image": "localhost/absent:1"}
    log = namespace.submit(script=script, settings=absent).communicate()[1]
    assert "cannot get or start the image localhost/absent:1" in log, log
