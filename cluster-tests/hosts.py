"""The network's hosts and links."""

import contextlib
import os
import subprocess
from pathlib import Path

from helpers import run

PREFIX = os.environ["P"]


def _bridge(*command):
    run("ip", "netns", "exec", f"{PREFIX}0", *command)


@contextlib.contextmanager
def unplugged(host):
    _bridge("ip", "link", "set", f"p{host}", "down")
    try:
        yield
    finally:
        _bridge("ip", "link", "set", f"p{host}", "up")


@contextlib.contextmanager
def link_cut(one, other):
    rules = "add table bridge cut; add chain bridge cut f { type filter hook forward priority 0; }"
    for source, target in [(one, other), (other, one)]:
        rules += f"\nadd rule bridge cut f ip saddr 10.77.0.{source} ip daddr 10.77.0.{target} drop"
    _bridge("nft", rules)
    try:
        yield
    finally:
        _bridge("nft", "delete table bridge cut")


def command_lines(host):
    """Those of the processes on a host."""
    lines = []
    for process in run("ip", "netns", "pids", f"{PREFIX}{host}").stdout.split():
        with contextlib.suppress(OSError):
            lines.append(Path(f"/proc/{process}/cmdline").read_text().replace("\0", " "))
    return lines


def bytes_sent():
    """By this host, so far."""
    line = next(line for line in Path("/proc/net/dev").read_text().splitlines() if "eth0" in line)
    return int(line.split()[9])


def start(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(list(map(str, command)), text=True, **pipes, **options)


def read_until(stream, words):
    """The lines up to the first that has these words."""
    text = ""
    for line in stream:
        text += line
        if words in line:
            return text
    raise AssertionError(f"{words!r} never came:\n{text}")
