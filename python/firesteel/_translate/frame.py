"""Runs one function's instructions on symbols, along all paths."""

from __future__ import annotations

import builtins
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from firesteel._own_code import is_ours
from firesteel._translate import bytecode, objects, syntax
from firesteel._translate.program import Meanings, Program
from firesteel._translate.symbols import (
    EMPTY,
    NONE,
    NULL,
    UNUSABLE,
    Declined,
    Function,
    Growing,
    Known,
    Method,
    NewList,
    Path,
    Symbol,
    Values,
)

Call = Callable[[Path, Symbol, list[Symbol], dict[str, Symbol]], Symbol]
_GENERATOR = 0x20
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")
_PLAIN_WORDS = {
    "STORE_SUBSCR": "changes a container",
    "STORE_ATTR": "sets an attribute",
    "STORE_GLOBAL": "sets a global",
    "RAISE_VARARGS": "raises",
    "LOAD_ASSERTION_ERROR": "raises",
    "IMPORT_NAME": "imports a module",
}


class Frame:
    """One call of a function. Paths go forward in step, so those that meet are merged."""

    def __init__(self, program: Program, function: Function, call: Call) -> None:
        self._program, self._function, self._call = program, function, call
        self._instructions = bytecode.instructions(function.code)
        self._unreached = program.unreached.setdefault(
            function.code, set(range(len(self._instructions)))
        )
        self._meanings = program.meanings.setdefault(function.code, Meanings(function.namespace))
        self._returns: list[Path] = []
        self._yielded: Symbol | None = None
        self._keywords: tuple[str, ...] = ()
        # A closure holds the values of these, so they must stay as they are.
        self._captured = set(function.code.co_freevars)
        # The variables that a loop has added to.
        self._added_to: set[object] = set()

    def run(self, caller: Path, variables: dict[str, Symbol]) -> Symbol:
        """The result. The caller's path goes on with the rows that return."""
        program, path = self._program, Path(caller.rows, dict(caller.lists))
        path.variables = variables
        for name, value in variables.items():
            self._meanings.note(name, program.sources([value]))
        if self._function.code.co_flags & _GENERATOR:
            # It runs later than it is translated, so what it reads must not change meanwhile.
            _freeze(list(variables.values()))
            self._yielded = program.new_list(path, EMPTY)
        known = len(program.declined)
        self._run_from(0, path, None)
        if not self._returns:
            raise program.declined[known]
        end = program.merge(self._returns)
        caller.rows, caller.lists = end.rows, end.lists
        return program.call(caller, "iter", self._yielded) if self._yielded else end.stack[0]

    def _run_from(self, start: int, path: Path, loop: range | None) -> list[Path]:
        """Runs a function or the body of a loop. Returns the paths that go back to its head."""
        waiting: defaultdict[int, list[Path]] = defaultdict(list, {start: [path]})
        turns = []
        while waiting:
            index = min(waiting)
            path = self._program.merge(waiting.pop(index))
            stack = list(path.stack)
            try:
                for target, onward in self._step(index, path, loop):
                    if loop is not None and target == loop.start:
                        turns.append(onward)
                    elif target <= index:
                        self._give_up(index, onward, Declined("has a while loop"))
                    elif loop is not None and target not in loop:
                        self._give_up(index, onward, Declined("leaves a loop early"))
                    else:
                        waiting[target].append(onward)
                self._unreached.discard(index)
            except Declined as declined:
                self._program.exposed += self._program.sources(stack)
                self._give_up(index, path, declined)
        return turns

    def _give_up(self, index: int, path: Path, declined: Declined) -> None:
        if declined.where is None and not is_ours(self._function.code.co_filename):
            declined.where = self._function.code.co_filename, self._instructions[index].line
        self._program.declined.append(declined)
        self._program.add("give_up", path.rows)

    def _step(self, index: int, path: Path, loop: range | None) -> list[tuple[int, Path]]:
        """Runs an instruction, and returns where the rows go on."""
        self._program.spend()
        name, argument, _ = self._instructions[index]
        if name == "jump":
            return [(argument, path)]
        if name in ("jump_if", "jump_unless"):
            paths = self._program.branch(path, path.stack.pop()).items()
            return [(argument if on == (name == "jump_if") else index + 1, p) for on, p in paths]
        if name == "loop":
            self._loop(index, path)
            return [(argument, path)]
        if name == "return":
            if loop is not None:
                raise Declined("leaves a loop early")
            path.stack, path.variables = path.stack[-1:], {}
            self._returns.append(path)
            return []
        if name == "operator" and self._add_to_total(index, path):
            return [(index + 2, path)]
        if name in syntax.INSTRUCTIONS:
            syntax.INSTRUCTIONS[name](self._program, path, argument)
        else:
            getattr(self, f"_on_{name}")(path, argument)
        return [(index + 1, path)]

    def _loop(self, head: int, path: Path) -> None:
        program, instructions = self._program, self._instructions
        jumps_back = [
            index
            for index, each in enumerate(instructions)
            if index > head and each.name in bytecode.JUMPS and each.argument == head
        ]
        body = range(head, max(jumps_back, default=head) + 1)
        iterator = program.values(path, program.call(path, "iter", path.stack.pop()), iterates=True)
        turn = path.fork(program.add("each", path.rows, iterator, reads=[iterator]))
        turn.stack += [NULL, Values(turn.rows)]
        stored = {instructions[i].argument for i in body if instructions[i].name == "store"}
        totals = {
            name: Growing(before, object(), EMPTY)
            for name, before in path.variables.items()
            if name in stored and not (isinstance(before, NewList) and not before.is_frozen)
        }
        turn.variables.update(totals)
        turn.lists = {own: Growing(before, own, EMPTY) for own, before in path.lists.items()}

        known = len(program.declined)
        program.depth += 1
        try:
            turns = self._run_from(head + 1, turn, body)
            if not turns:
                raise program.declined[known]
            turn = program.merge(turns)
        finally:
            for own in path.lists:
                own.growing_in *= own.growing_in < program.depth
            program.depth -= 1

        def collect(grown: Symbol | None, origin: object) -> Symbol | None:
            if not isinstance(grown, Growing) or grown.origin is not origin:
                raise Declined("both adds to a variable in a loop and sets it")
            if grown.added is EMPTY:
                return None
            lists = program.values(turn, grown.added)
            return Values(program.add("collect", path.rows, turn.rows, lists, reads=[lists]))

        for own, before in list(path.lists.items()):
            if more := collect(turn.lists.get(own), own):
                path.lists[own] = program.joined(path, before, more)
                if own.finish and not isinstance(before, Growing):
                    path.lists[own], own.finish = Values(program.values(path, own)), None
        for name in stored:
            if name in totals and totals[name].origin in self._added_to:
                more = collect(turn.variables.get(name), totals[name].origin)
                path.variables[name] = self._total(path, totals[name].before, more or EMPTY)
            elif name in totals or name not in path.variables:
                path.variables[name] = UNUSABLE
            elif turn.variables.get(name) is not path.variables[name]:
                raise Declined("replaces a list in a loop")

    def _total(self, path: Path, before: Symbol, more: Symbol) -> Symbol:
        if isinstance(before, Growing):
            self._added_to.add(before.origin)
            return self._program.joined(path, before, more)
        return self._program.call(path, "<accumulate>", more, before)

    def _add_to_total(self, index: int, path: Path) -> bool:
        """Runs `total += value` in a loop, if that is what this instruction and the next are."""
        operator, (following, name, _) = self._instructions[index : index + 2]
        total = path.stack[-2]
        if operator.argument not in ("add", "iadd") or following != "store":
            return False
        if not isinstance(total, Growing) or path.variables.get(name) is not total:
            return False
        added = self._program.call(path, "<list>", path.pop(2)[1])
        self._set(path, name, self._total(path, total, Values(self._program.values(path, added))))
        self._unreached.discard(index + 1)
        return True

    def _set(self, path: Path, name: str, value: Symbol) -> None:
        if name in self._captured:
            raise Declined(f"sets {name}, which another function shares")
        path.variables[name] = value
        self._meanings.note(name, self._program.sources([value]))

    def _on_unknown(self, path: Path, instruction: tuple[str, Any]) -> None:
        raise Declined(_PLAIN_WORDS.get(instruction[0], f"uses the instruction {instruction[0]}"))

    def _on_peek(self, path: Path, name: str) -> None:
        symbol = path.variables.get(name, UNUSABLE)
        path.stack.append(UNUSABLE if isinstance(symbol, Growing) else symbol)

    def _on_load(self, path: Path, name: str) -> None:
        if path.variables.get(name, UNUSABLE) is UNUSABLE:
            raise Declined(f"reads {name}, which may be unset or comes from a loop")
        path.stack.append(path.variables[name])

    def _on_store(self, path: Path, name: str) -> None:
        if isinstance(path.stack[-1], Growing):
            raise Declined("reads a variable that an earlier turn of a loop has set")
        self._set(path, name, path.stack.pop())

    def _on_global(self, path: Path, name: str) -> None:
        self._program.assumed_names.add(name)
        for namespace in (self._function.namespace, vars(builtins)):
            if name in namespace:
                return path.stack.append(Known(namespace[name]))
        raise Declined(f"reads {name}, which is not defined")

    def _on_attribute(self, path: Path, name: str) -> None:
        path.stack.append(objects.attribute(self._program, path, path.stack.pop(), name))

    def _on_method(self, path: Path, name: str) -> None:
        owner = path.stack.pop()
        if isinstance(owner, Known) and not objects.is_data(owner.value):
            path.stack.append(objects.attribute(self._program, path, owner, name))
        else:
            path.stack.append(Method(owner, name))

    def _on_keywords(self, path: Path, _: None) -> None:
        self._keywords = syntax.known(path.stack.pop())

    def _on_call(self, path: Path, places: int) -> None:
        names, self._keywords = self._keywords, ()
        keywords = dict(zip(names, path.pop(len(names)), strict=True))
        callee, *arguments = [each for each in path.pop(places - len(names)) if each is not NULL]
        path.stack.append(self._call(path, callee, arguments, keywords))

    def _on_function(self, path: Path, _: None) -> None:
        path.stack.append(Function(syntax.known(path.stack.pop()), self._function.namespace))

    def _on_equip(self, path: Path, flag: int) -> None:
        part, function = path.pop(2)
        assert isinstance(function, Function)
        if flag == 8:
            function.cells = syntax.items_of(part)
            if function.code.co_name not in _COMPREHENSIONS:
                self._captured.update(function.code.co_freevars)
        elif flag == 1:
            function.defaults = syntax.items_of(part)
        elif flag == 2:
            raise Declined("makes a function with defaults for keywords")
        path.stack.append(function)

    def _on_yield(self, path: Path, _: None) -> None:
        self._yield_all(path, self._program.call(path, "<list>", path.stack.pop()))
        path.stack.append(NONE)

    def _on_yield_from(self, path: Path, _: None) -> None:
        self._yield_all(path, self._program.call(path, "list", path.stack[-2]))

    def _yield_all(self, path: Path, items: Symbol) -> None:
        self._program.extend(path, self._yielded or UNUSABLE, items)


def _freeze(symbols: list[Symbol]) -> None:
    for symbol in symbols:
        if isinstance(symbol, NewList):
            symbol.is_frozen = True
        _freeze(symbol.parts())
