"""A real API server with no node. Where a pod should run, the test does the kubelet's part."""

import base64
import json
import signal

import pytest
from helpers import COMMAND, eventually
from hosts import start
from namespaces import Namespace

SUM = "from pyspark import *; print(SparkContext().range(100).repartition(3).sum())"


@pytest.fixture
def namespace(tmp_path):
    namespace = Namespace(tmp_path)
    yield namespace
    eventually(namespace.is_empty)


def await_pods(namespace, count=2):
    eventually(lambda: len(namespace.items("pods")) == count)
    return namespace.items("pods")


def test_pods_are_made_as_asked_run_the_job_and_are_cleaned_up(namespace, tmp_path):
    name = '$(HOME) "quoted"\n- kind: Pod'
    template = "spec:\n  containers:\n  - env: [{name: A, value: b}]\n  priorityClassName: ''\n"
    (tmp_path / "template.yaml").write_text(template)
    settings = {
        "spark.kubernetes.executor.podTemplateFile": tmp_path / "template.yaml",
        "spark.kubernetes.executor.label.team": "data",
    }
    sizes = ["--executor-cores", "2", "--executor-memory", "2g"]
    driver = namespace.submit("--name", name, *sizes, script=SUM, settings=settings)
    pods, [secret], [job] = await_pods(namespace), *map(namespace.items, ("secrets", "jobs"))
    ticket = base64.b64decode(secret["data"]["ticket"]).decode()
    assert json.loads(ticket.split(" ", 2)[2])["secret"] not in json.dumps([pods, job])
    (tmp_path / "ticket").write_text(ticket)
    executors = []
    for pod in pods:
        metadata, [container] = pod["metadata"], pod["spec"]["containers"]
        assert metadata["annotations"]["firesteel/name"] == name
        assert metadata["labels"]["team"] == "data" and container["env"][0]["name"] == "A"
        assert metadata["ownerReferences"] == secret["metadata"]["ownerReferences"]
        assert metadata["ownerReferences"][0]["uid"] == job["metadata"]["uid"]
        resources = {"cpu": "2", "memory": str(2560 << 20)}
        assert container["resources"] == {"limits": resources, "requests": resources}
        assert container["command"][:3] == ["firesteel", "executor", "--ticket"]
        arguments = ["--ticket", tmp_path / "ticket", "--scratch", tmp_path]
        executors.append(start(COMMAND, "executor", *arguments, *container["command"][4:]))
    assert driver.communicate() == ("4950\n", "")
    assert [executor.communicate() for executor in executors] == [("", "")] * 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_by_a_driver_that_is_ended(namespace, ending):
    driver = namespace.submit(script=SUM, settings={"spark.network.timeout": "2s"})
    await_pods(namespace)
    eventually(lambda: namespace.items("jobs")[0]["spec"]["activeDeadlineSeconds"] > 10)
    driver.send_signal(ending)
    driver.communicate()


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"terminated": {"reason": "OOMKilled", "exitCode": 137}}, "ran out of memory (OOMKilled)"),
        (
            {"waiting": {"reason": "ErrImagePull", "message": "denied"}},
            "the image i (ErrImagePull)",
        ),
    ],
)
def test_a_pod_that_fails_says_why(namespace, state, cause):
    driver = namespace.submit("--num-executors", "1", script=SUM)
    [pod] = await_pods(namespace, 1)
    status = {"name": "executor", "image": "i", "imageID": "", "ready": False, "restartCount": 0}
    patch = json.dumps({"status": {"containerStatuses": [status | {"state": state}]}})
    name = pod["metadata"]["name"]
    namespace.kubectl("patch", "pod", name, "--subresource=status", "--type=merge", "-p", patch)
    assert cause in driver.communicate()[1]


def test_each_refusal_names_its_cause(namespace, tmp_path):
    def failure(*arguments, **settings):
        driver = namespace.submit(*arguments, script=SUM, settings=settings)
        return driver.communicate(timeout=60)[1]

    assert "no node takes its pod" in failure(**{"firesteel.executor.startTimeout": "5s"})
    assert "cannot be reached" in failure("--master=k8s://https://10.77.0.1:9")
    eventually(namespace.is_empty)
    namespace.kubectl("create", "quota", "small", "--hard=requests.cpu=500m")
    eventually(lambda: "used" in namespace.items("quota")[0]["status"])
    assert "exceeded quota: small" in failure()
    namespace.log_in(namespace.kubectl("create", "token", "default").strip())
    assert "role.yaml" in failure()
    namespace.log_in("wrong")
    assert "the credentials are wrong" in failure()
    (tmp_path / "kubeconfig").write_text(namespace.kubectl("config", "view", "--raw"))
    assert 'namespaces "absent" not found' in failure(**{"spark.kubernetes.namespace": "absent"})
