"""Translates pure functions from bytecode into statements that the engine evaluates over columns.

A function is run once, on symbols in the place of records. Where it does something that has no
translation, the rows that get there are left to CPython. `docs/architecture.md` has the design.
"""

from firesteel._translate.steps import Verdict, translate_fold, translate_steps

__all__ = ["Verdict", "translate_fold", "translate_steps"]
