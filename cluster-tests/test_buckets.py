import bz2
import gzip
import os
import random
import signal
import threading
import time
import uuid

import pytest
from firesteel import TaskContext
from helpers import COMMAND, write_script
from hosts import read_until, start


@pytest.fixture
def sc(make_context):
    return make_context("local[2,2]")


class Folder:
    """A new prefix in the bucket."""

    def __init__(self, s3):
        self.s3, self.name = s3, uuid.uuid4().hex
        self.url = f"s3://data/{self.name}"

    def put(self, key, content):
        self.s3.put_object(Key=f"{self.name}/{key}", Body=content)

    def keys(self):
        return [each.key.split("/", 1)[1] for each in self.s3.objects.filter(Prefix=self.name)]

    def uploads(self, key):
        """MinIO lists the incomplete uploads of one key at a time."""
        return list(self.s3.multipart_uploads.filter(Prefix=f"{self.name}/{key}"))


@pytest.fixture
def folder(s3):
    return Folder(s3)


def test_every_reader_takes_files_folders_globs_and_lists(sc, folder):
    files = {"a/1.txt": b"one\r\ntwo", "a/2 +%é.gz": gzip.compress(b"three\n"), "a/_hidden": b"no"}
    files |= {"a/": b"", "a/empty": b"", "a-b/3.bz2": bz2.compress(b"four"), "b[1]": b"abcd"}
    for key, content in files.items():
        folder.put(key, content)
    url = folder.url
    assert sc.textFile(f"{url}/a").collect() == ["one", "two", "three"]
    assert sc.textFile(f"{url}/a*/[13].*").collect() == ["one", "two", "four"]
    assert sc.textFile(f"{url}/b[1],s3a://data/{folder.name}/a-b/").collect() == ["abcd", "four"]
    assert sc.wholeTextFiles(f"{url}/a/*.gz").collect() == [(f"{url}/a/2 +%é.gz", "three\n")]
    assert sc.binaryFiles(url).collect() == [(f"{url}/b[1]", b"abcd")]
    assert sc.binaryRecords(f"{url}/b[1]", 2).collect() == [b"ab", b"cd"]
    with pytest.raises(ValueError, match="is a folder"):
        sc.textFile(url).count()
    with pytest.raises(FileNotFoundError, match="no file matches"):
        sc.textFile(f"{url}/c*").count()


def test_no_split_point_loses_or_doubles_a_line(sc, folder):
    rng = random.Random(1)
    lines = ["x" * rng.choice([0, 1, 7, 4095, 4096, 9000]) for _ in range(60)]
    folder.put("text", "\r\n".join([*lines, "end"]).encode("utf-8-sig"))
    for splits in (1, 2, 37, 200):
        assert sc.textFile(f"{folder.url}/text", splits).collect() == [*lines, "end"]


def test_large_and_empty_partitions_are_saved_and_read_back(sc, folder):
    lines = sc.range(30_000, numSlices=1).map(lambda n: f"{n:999}").union(sc.parallelize([], 1))
    lines.saveAsTextFile(f"{folder.url}/text")
    assert folder.keys() == ["text/_SUCCESS", "text/part-00000", "text/part-00001"]
    assert sc.textFile(f"{folder.url}/text", 1).map(int).collect() == list(range(30_000))
    sc.range(9).saveAsTextFile(f"{folder.url}/packed", "org.apache.hadoop.io.compress.GzipCodec")
    assert sc.textFile(f"{folder.url}/packed").map(int).sum() == 36
    sc.parallelize([{"a": 1}, None]).saveAsPickleFile(f"{folder.url}/pickles")
    assert sc.pickleFile(f"{folder.url}/pickles").collect() == [{"a": 1}, None]
    with pytest.raises(FileExistsError):
        sc.range(1).saveAsTextFile(f"{folder.url}/text")
    assert len(folder.keys()) == 9


def test_a_checkpoint_is_written_once_and_read_back(sc, folder):
    sc.setCheckpointDir(folder.url)
    drawn = sc.range(100, numSlices=3).map(lambda _: random.random())
    drawn.checkpoint()
    # Each partition is wanted by two tasks at once.
    pairs = drawn.cartesian(sc.range(2, numSlices=2)).collect()
    assert drawn.getCheckpointFile().startswith(folder.url)
    saved = sc.pickleFile(drawn.getCheckpointFile()).collect()
    assert saved == drawn.collect() and {number for number, _ in pairs} == set(saved)


def test_a_crashed_attempt_leaves_no_upload_and_a_failed_save_nothing(sc, folder):
    def crash_at_first(number):
        if number == 3 and TaskContext.get().attemptNumber() == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    sc.range(4, numSlices=2).map(crash_at_first).saveAsTextFile(f"{folder.url}/out")
    assert sc.textFile(f"{folder.url}/out").collect() == list("0123")
    with pytest.raises(ZeroDivisionError):
        sc.range(4, numSlices=4).map(lambda n: 1 / (3 - n)).saveAsTextFile(f"{folder.url}/bad")
    assert folder.keys() == ["out/_SUCCESS", "out/part-00000", "out/part-00001"]
    assert not folder.uploads("out/part-00001") and not folder.uploads("bad/part-00000")


def test_a_killed_drivers_save_is_not_read_and_can_be_run_again_at_once(sc, folder, tmp_path):
    script = f"""
        import time
        from pyspark import SparkContext
        slow = lambda n: n and (print("halfway", flush=True) or time.sleep(600))
        SparkContext("local").range(2, numSlices=2).map(slow).saveAsTextFile("{folder.url}")
    """
    driver = start(COMMAND, "submit", write_script(tmp_path, script))
    read_until(driver.stdout, "halfway")
    driver.kill()
    driver.communicate()
    assert folder.uploads("part-00000")
    # As if it had died in the middle of its commit.
    folder.put("part-00007", b"stale\n")
    with pytest.raises(ValueError, match="a save to it has not finished"):
        sc.textFile(folder.url).count()
    sc.range(1, numSlices=1).saveAsTextFile(folder.url)
    assert folder.keys() == ["_SUCCESS", "part-00000"] and not folder.uploads("part-00001")


def test_of_two_saves_to_one_folder_one_fails_and_the_other_is_whole(sc, folder, tmp_path):
    def held(_):
        (tmp_path / "begun").touch()
        while not (tmp_path / "go").exists():
            time.sleep(0.01)

    def save_first():
        with pytest.raises(OSError, match=r"another job is saving|NoSuchUpload"):
            sc.range(1, numSlices=1).map(held).saveAsTextFile(folder.url)
        (tmp_path / "refused").touch()

    first = threading.Thread(target=save_first)
    first.start()
    while not (tmp_path / "begun").exists():
        time.sleep(0.01)
    sc.parallelize(["second"], 1).saveAsTextFile(folder.url)
    (tmp_path / "go").touch()
    first.join()
    assert (tmp_path / "refused").exists() and folder.keys() == ["_SUCCESS", "part-00000"]
    assert sc.textFile(folder.url).collect() == ["second"]


def test_an_object_that_is_replaced_after_it_was_listed_is_not_read(sc, folder):
    folder.put("text", b"old\n")
    lines = sc.textFile(f"{folder.url}/text", 1)
    assert lines.count() == 1
    folder.put("text", b"new\n")
    with pytest.raises(ValueError, match="has changed since it was listed"):
        lines.count()


def test_hadoops_settings_stand_for_the_variables(make_context, folder, monkeypatch):
    folder.put("text", b"one\n")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"):
        monkeypatch.delenv(name)
    settings = {"endpoint": "10.77.0.1:9000", "connection.ssl.enabled": "false"}
    sc = make_context("local[2]", {f"spark.hadoop.fs.s3a.{k}": v for k, v in settings.items()})
    with pytest.raises(ValueError, match="no credentials for the bucket data"):
        sc.textFile(folder.url).count()
    hadoop = sc._jsc.hadoopConfiguration()
    hadoop.set("fs.s3a.access.key", "test")
    hadoop.set("fs.s3a.secret.key", "not-the-password")
    with pytest.raises(OSError, match=r"credentials are wrong.*SignatureDoesNotMatch") as refusal:
        sc.textFile(folder.url).count()
    assert "not-the-password" not in str(refusal.value)
    hadoop.set("fs.s3a.secret.key", "testsecret")
    assert sc.textFile(folder.url).collect() == ["one"]


def test_a_missing_bucket_and_a_dead_endpoint_are_named(sc, monkeypatch):
    with pytest.raises(OSError, match="NoSuchBucket"):
        sc.textFile("s3://absent/logs").count()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://10.77.0.1:9")
    with pytest.raises(OSError, match=r"10\.77\.0\.1:9.*Connection refused"):
        sc.range(1).saveAsTextFile("s3://data/unreached")
