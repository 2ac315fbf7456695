"""The `firesteel` command, as the wheel installs it."""

import signal
import sys

from firesteel import _native


def main() -> int:
    """Runs the command line, with this interpreter for Python programs."""
    # Python would hold Ctrl-C back until the command returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(sys.argv, sys.executable)
