"""Progress bars show on a terminal and in a notebook, and nowhere else."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import sys
import termios

import pytest
from helpers import run, run_script, write_script

PROGRAM = """
    import pyspark, sys, time
    conf = pyspark.SparkConf().setAll(pair.split("=") for pair in sys.argv[2:])
    sc = pyspark.SparkContext("local[2]", conf=conf)
    pause = float(sys.argv[1])
    print(sc.range(16, numSlices=16).map(lambda n: time.sleep(pause) or n).sum(), flush=True)
"""


def on_a_terminal(tmp_path, *arguments, name="job.py"):
    """What the program writes to a terminal that is its standard error, and its output."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 160, 0, 0))
    command = [sys.executable, "-m", "firesteel", write_script(tmp_path, PROGRAM, name), *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen(command, **options) as process, open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        drawn = b""
        with contextlib.suppress(OSError):
            while more := screen.read(4096):
                drawn += more
        return drawn.decode(), process.stdout.read().decode()


def test_a_lasting_job_has_a_bar_that_is_cleared_and_whose_names_stay_text(tmp_path):
    drawn, output = on_a_terminal(tmp_path, "0.2", name="\x1b]0;job.py")
    assert output == "120\n"
    assert re.search(r"job 0, stage 1/1: sum at .*job.py:6 .*\d+/16 \d+ records/s, 0:0", drawn)
    assert "http://127.0.0.1:" in drawn and "\x1b]0;" not in drawn
    assert re.sub(r"\x1b\[\d*[A-K]|\r", "", drawn.rpartition("\x1b[2K")[2]) == ""


@pytest.mark.parametrize("arguments", [["0"], ["0.12", "spark.ui.showConsoleProgress=false"]])
def test_a_short_job_has_no_bar_and_they_can_be_turned_off(tmp_path, arguments):
    assert on_a_terminal(tmp_path, *arguments) == ("", "120\n")


def test_nothing_is_written_where_there_is_no_terminal(tmp_path):
    done = run_script(tmp_path, PROGRAM, "0.12")
    assert (done.stdout, done.stderr) == ("120\n", "")


def test_a_notebook_has_bars_in_the_cell_that_waits(tmp_path):
    notebook = """
        from jupyter_client.manager import start_new_kernel

        def show(message):
            print(message["msg_type"], message["content"].get("data", {}).get("text/html"))

        manager, client = start_new_kernel()
        client.execute_interactive("import firesteel, time")
        client.execute_interactive("sc = firesteel.SparkContext('local[2]')")
        cell = "sc.range(16, numSlices=16).foreach(lambda _: time.sleep(0.2))"
        client.execute_interactive(cell, output_hook=show)
        manager.shutdown_kernel()
    """
    variables = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path), "IPYTHONDIR": str(tmp_path)}
    done = run(sys.executable, write_script(tmp_path, notebook), env=variables)
    first, *later, last = [line for line in done.stdout.splitlines() if "display_data" in line]
    assert first.startswith("display_data <div><progress") and "records/s" in first
    assert all(line.startswith("update_display_data <div>") for line in later)
    assert last == "update_display_data "


def test_the_log_obeys_its_level(make_context, capfd):
    sc = make_context("local")
    try:
        for level, is_logged in [("INFO", True), ("ERROR", False)]:
            sc.setLogLevel(level)
            sc.range(1).count()
            assert ("starts 1 tasks" in capfd.readouterr().err) == is_logged
    finally:
        sc.setLogLevel("WARN")
