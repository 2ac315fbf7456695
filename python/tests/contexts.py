"""Fixtures that the tests of one machine and those of clusters share."""

import os
import sys

import firesteel
import pytest
from helpers import ROOT, run
from workloads import SCALE

CLUSTER = "local-cluster[2,1,1024]"
# Most tests have too few records for the native tier to start by itself.
NATIVE = os.environ.get("TEST_NATIVE", "eager")


@pytest.fixture
def make_context():
    """Starts a context in place of the running one, and stops it after the test."""

    def stop():
        if running := firesteel.SparkContext._active_spark_context:
            running.stop()

    def make(master, settings=None, **options):
        stop()
        conf = firesteel.SparkConf().set("firesteel.python.native", NATIVE)
        conf.setAll((settings or {}).items())
        return firesteel.SparkContext(master, conf=conf, **options)

    yield make
    stop()


@pytest.fixture
def sc(make_context):
    return make_context("local[2]")


@pytest.fixture(params=["local[3]", CLUSTER])
def either_sc(request, make_context):
    return make_context(request.param)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """The benchmark's input, at a small scale."""
    folder = tmp_path_factory.mktemp("data")
    generate = (
        f"import generate, pathlib, sys; generate.generate(pathlib.Path(sys.argv[1]), {SCALE}, 1)"
    )
    run(sys.executable, "-c", generate, folder, cwd=ROOT / "bench")
    return folder
