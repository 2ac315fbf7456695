"""The processes that a context starts: executors, and the fork servers that make workers."""

import gc
import os
import signal
import sys

from firesteel import _native


def arguments() -> list[str]:
    """What makes the interpreter run `main` with the driver's modules. The role is added last."""
    start = "import sys; sys.path[:] = sys.argv[1:-1]; from firesteel._process import main; main()"
    return ["-c", start, *map(os.path.abspath, sys.path)]


def main() -> None:
    """Serves in the role that the command line ends with, and never returns."""
    role = sys.argv[-1]
    del sys.argv[1:]
    if role == "executor":
        # Python would only note Ctrl-C, for a main thread that never comes back to look.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            _native.run_executor(sys.executable, [*arguments(), "workers"])
        except Exception as error:
            sys.exit(f"firesteel executor: {error}")
    else:
        # Tasks make millions of short-lived containers, and at the default threshold the collector
        # spends a third of some jobs on them. Freezing keeps it off the pages that workers share.
        gc.freeze()
        gc.set_threshold(50_000)
        _native.serve_workers()
    os._exit(0)
