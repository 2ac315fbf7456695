"""The `firesteel` command, as the wheel installs it."""

import sys

from firesteel import _native


def main() -> int:
    """Runs the command line, with this interpreter for Python programs."""
    return _native.run_command(sys.argv, sys.executable)
