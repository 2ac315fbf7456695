"""These tests run on host 1 of the network that `scripts/test-cluster` sets up."""

import concurrent.futures

import pytest


@pytest.fixture(scope="session")
def s3():
    import boto3

    return boto3.resource("s3").Bucket("data")


@pytest.fixture(scope="session")
def data_in_bucket(s3, data):
    """The benchmark's input. Its text is a folder with more objects than a listing's page."""
    lines = (data / "text.txt").read_bytes().splitlines(keepends=True)
    objects = {f"text.txt/{n:04}": b"".join(lines[n::1100]) for n in range(1100)}
    objects |= {name: (data / name).read_bytes() for name in ("records.txt", "edges.txt")}

    def put(name):
        s3.meta.client.put_object(Bucket="data", Key=f"input/{name}", Body=objects[name])

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(put, objects))
    return "s3://data/input"
