"""Random pipelines against a plain model, and against PySpark itself if there is one to be had."""

import os
import subprocess
import sys

import pipelines
import pytest
from helpers import run
from model import Model


def test_random_pipelines_match_the_model(either_sc):
    for seed in range(300):
        expected = pipelines.run_pipeline(Model(), seed)
        assert repr(pipelines.run_pipeline(either_sc, seed)) == repr(expected), seed


@pytest.mark.parametrize("master", ["local[2]", "local-cluster[2,1,1]"])
def test_random_pipelines_match_the_model_when_they_spill(make_context, master):
    sc = make_context(master, {"spark.executor.memory": "64k"})
    for seed in range(100):
        expected = pipelines.run_pipeline(Model(), seed)
        assert repr(pipelines.run_pipeline(sc, seed)) == repr(expected), seed


@pytest.mark.skipif("PYSPARK_ORACLE" not in os.environ, reason="names no Python that has PySpark")
@pytest.mark.timeout(3600)
def test_random_pipelines_match_pyspark():
    python, arguments = os.environ["PYSPARK_ORACLE"], [pipelines.__file__, "60"]
    variables = os.environ | {"PYSPARK_PYTHON": python, "SPARK_LOCAL_IP": "127.0.0.1"}
    expected = subprocess.check_output([python, *arguments], env=variables, text=True)
    ours = run(sys.executable, "-m", "firesteel", *arguments).stdout
    assert ours.splitlines() == expected.splitlines() and len(ours.splitlines()) == 60
