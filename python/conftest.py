"""Contexts for tests and for the examples in docstrings. There can be only one at a time."""

import doctest

import firesteel
import pytest

CLUSTER = "local-cluster[2,1,1024]"


@pytest.fixture
def make_context():
    """Starts a context in place of the running one, and stops it after the test."""

    def stop():
        if running := firesteel.SparkContext._active_spark_context:
            running.stop()

    def make(master, settings=None, **options):
        stop()
        conf = firesteel.SparkConf().setAll((settings or {}).items())
        return firesteel.SparkContext(master, conf=conf, **options)

    yield make
    stop()


@pytest.fixture
def sc(make_context):
    return make_context("local[2]")


@pytest.fixture(params=["local[3]", CLUSTER])
def either_sc(request, make_context):
    return make_context(request.param)


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    if isinstance(getattr(request.node, "dtest", None), doctest.DocTest):
        names = ("sc", "tmp_path")
        doctest_namespace.update({name: request.getfixturevalue(name) for name in names})
