"""Tells this package's code from the user's."""

import os

_PACKAGE = os.path.dirname(__file__) + os.sep


def is_ours(filename: str) -> bool:
    """Whether code from this file is the package's, and so of no interest to the user."""
    return filename.startswith(_PACKAGE)
