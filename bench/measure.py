"""Runs one program, and measures its time and the memory of all its processes."""

import json
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Measurement:
    """What the program's last line reported, and what was seen from outside."""

    digest: list[int]
    job_seconds: float
    process_seconds: float
    megabytes: float


class _MemoryWatch(threading.Thread):
    """Adds up the peak resident sizes of the processes that are alive together.

    Pages that they share count once for each, so the figure errs on the high side.
    """

    def __init__(self, root: int) -> None:
        super().__init__()
        self.peak_kilobytes = 0
        self.finished = threading.Event()
        self._is_ours = {root: True}

    def run(self) -> None:
        while not self.finished.wait(POLL_SECONDS):
            processes = sorted(int(name) for name in os.listdir("/proc") if name.isdigit())
            self.peak_kilobytes = max(self.peak_kilobytes, sum(map(self._kilobytes, processes)))

    def _kilobytes(self, process: int) -> int:
        if self._is_ours.get(process) is False:
            return 0
        try:
            status = Path(f"/proc/{process}/status").read_text()
        except OSError:
            return 0
        fields = dict(re.findall(r"(PPid|VmHWM):\s+(\d+)", status))
        is_ours = self._is_ours.setdefault(process, self._is_ours.get(int(fields["PPid"]), False))
        return int(fields.get("VmHWM", 0)) if is_ours else 0


def measure(
    command: list[str], variables: dict[str, str], meanwhile: Callable[[int], object] = id
) -> Measurement:
    """Runs a workload's program to its end. `meanwhile` is given its process id."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=errors, env=os.environ | variables
        )
        watch = _MemoryWatch(process.pid)
        watch.start()
        meanwhile(process.pid)
        process.wait()
        seconds = time.perf_counter() - start
        watch.finished.set()
        watch.join()
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()[-4000:]}")
        report = json.loads(output.readlines()[-1])
    return Measurement(
        report["digest"], report["job_seconds"], seconds, watch.peak_kilobytes / 1024
    )
