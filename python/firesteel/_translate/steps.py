"""Translates the steps of a chain, and the functions of a fold."""

from collections.abc import Sequence
from typing import NamedTuple

from firesteel import _native
from firesteel._translate import bytecode, models
from firesteel._translate.calls import Caller
from firesteel._translate.interference import Reach
from firesteel._translate.program import Program
from firesteel._translate.symbols import Declined, Known, Once, Path, Symbol, Values


class Verdict(NamedTuple):
    """How a step runs: with the engine's kind of step and a function, or else in CPython."""

    native: tuple[str, _native.Function] | None
    # Why it does not run natively, or why some of its records will not.
    reason: Declined | None


def _translate(
    program: Program, callee: object, fixed: list[Symbol], count: int, *, iterates: bool = False
) -> _native.Function:
    if not bytecode.IS_SUPPORTED:
        raise Declined("is in the bytecode of a Python that firesteel does not know")
    path = Path(0, {})
    arguments = [Values(program.add("argument", index)) for index in range(count)]
    result = Caller(program).call(path, Known(callee), [*fixed, *arguments], {})
    if isinstance(result, Once) and not iterates:
        raise Declined("returns an iterator")
    return program.finish(path, result)


def translate_steps(kinds: Sequence[str], arguments: Sequence[object]) -> list[Verdict]:
    """The verdicts up to the first step that runs in CPython, as all later ones then do."""
    verdicts, programs = [], []
    for kind, argument in zip(kinds, arguments, strict=True):
        try:
            if kind not in models.STEPS:
                raise Declined("does not treat each record by itself")
            (native_kind, model), program = models.STEPS[kind], Program()
            function = _translate(
                program, model, [Known(argument)], 1, iterates=native_kind == "flat_map"
            )
        except Declined as declined:
            verdicts.append(Verdict(None, declined))
            break
        verdicts.append(Verdict((native_kind, function), next(iter(program.declined), None)))
        programs.append(program)

    # A step that is taken back to CPython is pure, so it adds nothing to what may be changed.
    reach = Reach()
    reach.add(arguments[len(programs) :])
    for program in programs:
        reach.add_unreached(program)
    for index, program in enumerate(programs):
        if reach.spoils(program):
            spoilt = Declined("reads something that code in CPython may change")
            return [*verdicts[:index], Verdict(None, spoilt)]
    return verdicts


def translate_fold(start: object, add: object) -> _native.Fold | Declined:
    """A fold that makes each first state with `start`, unless that is None."""
    first, later = Program(), Program()
    try:
        starting = None if start is None else _translate(first, start, [], 1)
        adding = _translate(later, add, [], 2)
    except Declined as declined:
        return declined
    # A fold that meets a row with no answer goes on in CPython for good, so nothing can interfere.
    fold = _native.Fold.of(starting, adding)
    return fold or Declined("does more than add to numbers, or take their min or max")
