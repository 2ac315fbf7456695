"""Translates the steps of a chain, and the functions of a fold."""

from collections.abc import Sequence
from typing import NamedTuple

from firesteel import _native, _task
from firesteel._translate import bytecode, models
from firesteel._translate.calls import Caller
from firesteel._translate.interference import Reach
from firesteel._translate.program import Program
from firesteel._translate.symbols import Declined, Known, Once, Path, Symbol, Values

_SPOILT = "reads something that code in CPython may change"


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
    try:
        result = Caller(program).call(path, Known(callee), [*fixed, *arguments], {})
        if isinstance(result, Once) and not iterates:
            raise Declined("returns an iterator")
        return program.finish(path, result)
    except Declined:
        raise
    except Exception as error:
        # Anyone can make a code object, and CPython may well be able to run it.
        raise Declined("has bytecode of an unexpected form") from error


def _first_spoilt(
    programs: list[Program], interpreted: Sequence[object], own: Sequence[object]
) -> int | None:
    """The first that assumes something which code in CPython may change during this task."""
    if not programs:
        return None
    reach = Reach()
    reach.add(interpreted)
    reach.add(
        each for each in (_task.current.functions if _task.current else ()) if each is not own
    )
    for program in programs:
        reach.add_unreached(program)
    return next((index for index, program in enumerate(programs) if reach.spoils(program)), None)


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
    spoilt = _first_spoilt(programs, arguments[len(programs) :], arguments)
    return verdicts if spoilt is None else [*verdicts[:spoilt], Verdict(None, Declined(_SPOILT))]


def translate_fold(functions: Sequence[object]) -> _native.Fold | Declined:
    """A fold, from the function that makes a first state or None, and the one that adds to it."""
    (start, add, *_), first, later = functions, Program(), Program()
    try:
        starting = None if start is None else _translate(first, start, [], 1)
        adding = _translate(later, add, [], 2)
    except Declined as declined:
        return declined
    if _first_spoilt([first, later], (), functions) is not None:
        return Declined(_SPOILT)
    fold = _native.Fold.of(starting, adding)
    return fold or Declined("does more than add to numbers, or take their min or max")
