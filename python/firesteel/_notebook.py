"""Progress bars in a Jupyter notebook.

They are drawn by the thread that waits for the job, so they appear in the cell that started it.
"""

import contextlib
import html
import sys
import threading
import time
from typing import Any

from firesteel import _native

_SECONDS_BETWEEN_FRAMES = 0.2


def watch(application: _native.Application) -> None:
    """Has the application's progress shown from now on, if this is a notebook's kernel."""
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        _native.while_waiting(_Bars(application, ipython.display.display).draw)


class _Bars:
    def __init__(self, application: _native.Application, display: Any) -> None:
        self._application, self._display = application, display
        self._lock = threading.Lock()
        self._output: Any = None
        self._next_frame = 0.0

    def draw(self, is_last: bool) -> None:
        # A notebook that cannot be drawn on is no reason for a job to fail.
        with self._lock, contextlib.suppress(Exception):
            if not is_last and time.monotonic() < self._next_frame:
                return
            self._next_frame = time.monotonic() + _SECONDS_BETWEEN_FRAMES
            bars = self._application.progress()
            if self._output is not None:
                self._output.update(self._frame(bars), raw=True)
            elif bars:
                self._output = self._display(self._frame(bars), raw=True, display_id=True)
            if not bars:
                self._output = None

    def _frame(self, bars: list[tuple[str, int, int, str]]) -> dict[str, str]:
        lines = [f"{title} {done}/{tasks} {pace}" for title, done, tasks, pace in bars]
        rows = [
            f'<div><progress value="{done}" max="{tasks}"></progress> {html.escape(line)}</div>'
            for (_, done, tasks, _), line in zip(bars, lines, strict=True)
        ]
        return {"text/plain": "\n".join(lines), "text/html": "".join(rows)}
