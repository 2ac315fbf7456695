"""Gives the examples in docstrings a context and a folder."""

import doctest

import pytest


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    if isinstance(getattr(request.node, "dtest", None), doctest.DocTest):
        names = ("sc", "tmp_path")
        doctest_namespace.update({name: request.getfixturevalue(name) for name in names})
