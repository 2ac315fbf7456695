"""A Kubernetes namespace in which a driver has the shipped Role and nothing more."""

import json
import os
import uuid
from pathlib import Path

from helpers import COMMAND, ROOT, eventually, run, write_script
from hosts import start

MASTER = "k8s://https://10.77.0.1:6443"


class Namespace:
    def __init__(self, folder):
        self.folder, self.name = folder, f"test-{uuid.uuid4().hex[:8]}"
        run("kubectl", "create", "namespace", self.name)
        self.kubectl("apply", "--filename", ROOT / "deploy/kubernetes/role.yaml")
        eventually(lambda: len(self.items("serviceaccounts")) == 2)
        self.log_in(self.kubectl("create", "token", "firesteel-driver").strip())

    def log_in(self, token):
        config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
        config["users"][0]["user"]["token"] = token
        (self.folder / "kubeconfig").write_text(json.dumps(config))

    def kubectl(self, *arguments):
        return run("kubectl", "--namespace", self.name, *arguments).stdout

    def items(self, kinds):
        return json.loads(self.kubectl("get", kinds, "--output=json"))["items"]

    def is_empty(self):
        return not self.items("pods,secrets,jobs")

    def submit(self, *arguments, script=None, settings=None):
        usual = {"spark.kubernetes.namespace": self.name}
        usual["spark.kubernetes.container.image"] = "localhost/firesteel:1"
        flags = [f"--conf={name}={value}" for name, value in (usual | (settings or {})).items()]
        program = [write_script(self.folder, script)] if script else []
        variables = os.environ | {"KUBECONFIG": str(self.folder / "kubeconfig")}
        command = [COMMAND, "submit", "--master", MASTER, *flags, *arguments, *program]
        return start(*command, env=variables)
