"""Compares the native tier with CPython, on generated functions and awkward values.

As a script it takes a first seed and a number of cases, each of which is one call of a function.
"""

import collections
import copy
import itertools
import json
import math
import operator
import random
import sys
import warnings

from firesteel import _native
from firesteel._translate import translate_steps

INTS = [0, 1, -1, 2, 3, -3, 5, 7, 10, 63, 64, 97, 255, 1000, 0xD800, 2**31, 2**53, 2**53 + 1]
INTS += [2**62, 2**63 - 1, -(2**63), 2**63, 10**20]
FLOATS = [0.0, -0.0, 1.0, -1.5, 0.5, 2.5, 0.1, 0.125, 2.675, 1e-4, 9e-5, 1e15, 1e16, 2.0**53, 1e308]
FLOATS += [5e-324, 2.0**63, 1 / 3, math.inf, -math.inf, math.nan]
TEXTS = ["", " ", ",", "a", "b", "ab", "a,b,,c", " a  b\t", "aaa", "Hello World", "-7", "+3", "007"]
TEXTS += [
    " 1_0 ",
    "\u0661\u0662",
    "1.5",
    "1e3",
    ".5",
    "5.",
    "nan",
    "-inf",
    "Infinity",
    "0x1",
    "\v4",
]
TEXTS += [
    "a\x1cb",
    "a\u00a0b\x85",
    "\u0130\u00df\u0149",
    "\u0391\u03a3",
    "\u00e9t\u00e9",
    "\ud800",
    "\0",
]
TEXTS += [
    "it's",
    "a\\b",
    "\u65e5\u672c\U0001f600",
    "a line of more than fifteen bytes",
    "utf-8",
    "\u00b2",
]
JSON = [
    '{"a": 1, "b": [1.5, "x"]}',
    '{"a":{"b":null}}',
    '{"a":1,"a":2}',
    "[1,]",
    "-0",
    "-0.0",
    "1E400",
]
JSON += [
    "NaN",
    '"\\ud83d\\ude00"',
    '"\\ud800"',
    " [true, false] ",
    "01",
    "1 2",
    '"\t"',
    "{}",
    "1.0e-2",
]
JSON += ["\ufeff1", "9223372036854775808", "123456789012345678", '"\\u0000\\/"', "[[[]]]", "1."]
SPECS = [
    "",
    "d",
    "03d",
    "5",
    "<4",
    ">6s",
    ".2f",
    ".0f",
    "08.3f",
    "f",
    "05",
    "s",
    ",",
    "x",
    ".1",
    "00",
]
TEMPLATES = ["%s", "%d!", "%5s|", "%-4d|", "%03d", "%.1f%%", "%05s", "%.2s", "%.2d", "%r", "%-05d"]
BUILTINS = sorted(name for name in _native.native_builtins() if name[0] != "<")
OPERATORS = "+ + - * / // % & | ^ >> == != < <= > >= and or in".split()  # noqa: SIM905
Point = collections.namedtuple("Point", "x count", defaults=[0])


class Odd(int):
    def __add__(self, other):
        return "odd"


def small(function):
    """Keeps CPython from taking for ever over huge powers, repeats and ranges."""
    return function in (
        "operator.pow",
        "operator.lshift",
        "operator.mul",
        "range",
        "round",
        ".zfill",
    )


def maker(rng, depth=0):
    """Makes values that have about the same shape."""
    kind = rng.choice("iiifffssssjbBnm" + "llllttddp" * (depth < 2))
    if kind in "lt":
        item, length = maker(rng, depth + 1), rng.choice([None, None, 2])
        build = list if kind == "l" else tuple
        return lambda: build(item() for _ in range(length or rng.randrange(5)))
    if kind == "p":
        items = [maker(rng, depth + 1) for _ in Point._fields]
        return lambda: Point(*(item() for item in items))
    if kind == "d":
        item = maker(rng, depth + 1)
        return lambda: {key: item() for key in rng.sample(["a", "b", "", 1], rng.randrange(4))}
    if kind == "m":
        makers = [maker(rng, depth + 1) for _ in range(3)] + [lambda: Odd(3)]
        return lambda: rng.choice(makers)()
    return {
        "i": lambda: rng.choice(INTS) if rng.random() < 0.3 else rng.randint(-4, 9),
        "f": lambda: (
            rng.choice(FLOATS)
            if rng.random() < 0.4
            else rng.gauss(0, 1) * 10 ** rng.randint(-4, 17 * rng.randrange(2))
        ),
        "s": lambda: (
            rng.choice(TEXTS)
            + rng.choice(["", "", "", rng.choice(TEXTS), chr(rng.randrange(0x500))])
        ),
        "j": lambda: rng.choice(JSON),
        "b": lambda: rng.random() < 0.5,
        "B": lambda: rng.choice([b"", b"a", b"a,b", b" 12", b"\xff", b"\xc3\xa9t", b","]),
        "n": lambda: None,
    }[kind]


class Writer:
    """Writes a random function of a record of three values."""

    def __init__(self, rng):
        self.rng, self.names = rng, ["a", "b", "c"]

    def leaf(self):
        rng = self.rng
        if rng.random() < 0.65:
            return rng.choice(self.names)
        return rng.choice(
            [
                "0",
                "1",
                "2",
                "-1",
                "0.5",
                "None",
                "True",
                "','",
                "'a'",
                "''",
                "()",
                "[]",
                "b','",
                "TABLE",
                "SET",
                "ROW",
            ]
        )

    @staticmethod
    def call(name, given):
        given = [f"tame({each})" for each in given] if small(name) else given
        if name.startswith("."):
            return f"({given[0]}){name}({', '.join(given[1:])})"
        return f"{name}({', '.join(given)})"

    def builtin(self, depth):
        name = self.rng.choice(BUILTINS)
        count = self.rng.choice([2, 2, 2, 1] if name.startswith("operator") else [1, 1, 1, 2, 2, 3])
        given = [self.expression(depth) for _ in range(count)]
        call = self.call(name, given)
        return (
            f"list({call})"
            if self.rng.random() < 0.5 and _native.native_builtins()[name][1] == "Iterator"
            else call
        )

    def inner(self, name, depth):
        self.names += [name] * 3
        text = self.expression(depth)
        del self.names[-3:]
        return text

    def expression(self, depth):
        rng = self.rng
        if depth <= 0 or rng.random() < 0.2:
            return self.leaf()

        def e():
            return self.expression(depth - 1)

        def v():
            return self.inner(name, depth - 1)

        def bound():
            return rng.choice(["", "", "1", "-1", "2", self.leaf()])

        name = f"v{depth}"
        forms = [lambda: self.builtin(depth - 1)] * 16 + [
            *[lambda: f"(tame({e()}) {rng.choice(['*', '**', '<<'])} tame({e()}))"] * 2,
            *[lambda: f"({e()} {rng.choice([o for o in OPERATORS if o != '*'])} {e()})"] * 6,
            lambda: f"({e()} < {e()} <= {e()})",
            lambda: f"({e()} not in {e()})",
            lambda: f"({e()} is {rng.choice(['', 'not '])}None)",
            lambda: f"({rng.choice(['-', 'not '])}{e()})",
            *[lambda: f"({e()} if {e()} else {e()})"] * 2,
            *[lambda: f"({e()})[{rng.choice(['0', '1', '-1', repr('a'), e()])}]"] * 2,
            lambda: f"({e()})[{bound()}:{bound()}{rng.choice(['', '', ':2', ':-1'])}]",
            lambda: f"({e()}, {e()})",
            lambda: f"[{e()}, {e()}]",
            lambda: f"{{'a': {e()}, {rng.choice([repr('b'), self.leaf()])}: {e()}}}",
            lambda: f"len({{{e()}, {e()}}})",
            lambda: f"[{v()} for {name} in {e()}]",
            lambda: f"[{v()} for {name} in {e()} if {v()}]",
            lambda: f"[(w, {v()}) for {name} in {e()} for w in {v()}]",
            lambda: f"{{{name}: {v()} for {name} in {e()}}}",
            lambda: f"sorted({{{v()} for {name} in {e()}}})",
            lambda: f"{rng.choice(['sum', 'any', 'max', 'tuple'])}({v()} for {name} in {e()})",
            lambda: f"{rng.choice(['min', 'max', 'sorted'])}({e()}, key=lambda {name}: {v()})",
            lambda: f"sorted({e()}, reverse=True)",
            lambda: f"list({rng.choice(['map', 'filter'])}(lambda {name}: {v()}, {e()}))",
            lambda: f'f"<{{a{rng.choice(["", "!r", "!s"])}:{rng.choice(SPECS)}}}{{b}}"',
            lambda: f"({rng.choice(TEMPLATES)!r} % {e()})",
            lambda: f"('%s-%s' % {rng.choice([e(), f'({e()}, {e()})'])})",
            lambda: f"'{{}} {{k:{rng.choice(SPECS)}}}'.format({e()}, k={e()})",
            lambda: rng.choice([f"Point({e()}, {e()})", f"({e()}).x", "ORIGIN"]),
            lambda: f"Point({e()}, count={e()}).{rng.choice(['x', 'count', 'y'])}",
            lambda: f"isinstance({e()}, {rng.choice(['int', '(str, float)', 'tuple', 'dict'])})",
            lambda: f"helper({e()}{rng.choice(['', ', 2', ', k=b'])})",
            lambda: f"divmod({e()}, {e()})",
            lambda: f"str.split({e()})",
        ]
        return rng.choice(forms)()

    def block(self, depth, is_generator):
        rng, lines = self.rng, []

        def e():
            return self.expression(rng.choice([0, 0, 1]))

        def nested():
            return ["    " + line for line in self.block(depth - 1, is_generator)]

        for _ in range(rng.randint(1, 3)):
            kind = rng.choice("aaooottupyr" + "iillllx" * (depth > 0))
            if kind == "l":
                lines += [f"for v in {rng.choice(['a', 'b', 'ROW', 'range(3)', e()])}:"]
                self.names += ["v"] * 3
                lines += nested() + [f"    if {e()}: {rng.choice(['continue', 'break'])}"] * (
                    rng.random() < 0.2
                )
                del self.names[-3:]
            elif kind == "i":
                lines += [f"if {e()}:", *nested()] + ["else:", *nested()] * rng.randrange(2)
            elif kind == "x":
                lines += ["try:", *nested(), "except (TypeError, ValueError):", "    total = -1"]
            else:
                lines.append(
                    {
                        "a": rng.choice(["a = ", "c = ", "total = ", "alias = "])
                        + rng.choice([e(), e(), "out", "total"]),
                        "o": rng.choice(
                            [f"out.append({e()})"] * 3
                            + [f"out += [{e()}]", "out.sort()", "alias.append(len(out))"]
                        ),
                        "t": f"total += {rng.choice([e(), '1', '0.1'])}",
                        "u": f"a, b = {rng.choice([e(), 'b, a'])}",
                        "p": e(),
                        "y": f"yield {rng.choice(['', '', 'from '])}{e()}"
                        if is_generator
                        else "pass",
                        "r": f"if {e()}: return" + ("" if is_generator else f" {e()}"),
                    }[kind]
                )
        return lines

    def function(self):
        if self.rng.random() < 0.7:
            depth = self.rng.choice([1, 1, 1, 2, 2, 3])
            return f"def f(record):\n    a, b, c = record\n    return {self.expression(depth)}"
        is_generator = self.rng.random() < 0.3
        lines = ["out, alias, total = [], [], 0", *self.block(2, is_generator)]
        lines.append(("yield" if is_generator else "return") + " out, alias, total")
        call = "list(g(r[0], r[1], r[2]))" if is_generator else "g(r[0], r[1], r[2])"
        body = "\n".join("    " + line for line in lines)
        return f"def g(a, b, c):\n{body}\ndef f(r):\n    return {call}"


def tame(value):
    if isinstance(value, int) and not -70 < value < 70:
        return value % 7
    return value


def helper(value, k=1):
    return value if k == 1 else (value, k)


def check_builtin(name):
    """Calls one entry of the table with one to three arguments."""
    answered = 0
    for given in (["a"], ["a", "a"], ["a", "b"], ["a", "b", "c"], ["a", "2"], ["a", "','", "1"]):
        call = Writer.call(name, given)
        # Sets, ranges and iterators cannot be stored.
        for shown in (call, f"sorted({call})"):
            source = f"def f(record):\n    a, b, c = record\n    return {shown}"
            answered += compare(source, random.Random(name), 60, 8)
    return answered


def check(seed):
    rng = random.Random(seed)
    return compare(Writer(rng).function(), rng, 3, 40)


def compare(source, rng, batches, rows):
    """Returns how many of the cases had a native answer."""
    namespace = {"math": math, "operator": operator, "json": json, "itertools": itertools}
    namespace |= {"tame": tame, "helper": helper, "Point": Point, "SET": {1, "a", (1, 2), 2.5}}
    namespace |= {"TABLE": {"a": 1, 2: "two", (0, 1): [3], None: 0.5}, "ROW": [3, 1, 2]}
    namespace |= {"ORIGIN": Point(0.0, (1, "a"))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # A module that is imported in sight of the compiler has its functions called differently.
        exec(rng.choice(["", "import math, operator, json, itertools\n"]) + source, namespace)
    [(native, reason)] = translate_steps(["map"], [namespace["f"]])
    assert reason is None or reason.__cause__ is None, f"{source}\nfails: {reason.__cause__!r}"
    answered = 0
    for _ in range(batches if native else 0):
        makers = [maker(rng)] * 3 if rng.random() < 0.4 else [maker(rng) for _ in range(3)]
        records = [tuple(make() for make in makers) for _ in range(rng.choice([1, 2, rows, rows]))]
        try:
            answers = native[1].answers(records)
        except BaseException as error:
            raise AssertionError(f"{source}\non {records!r}") from error
        for row, answer in answers.items():
            try:
                expected = namespace["f"](copy.deepcopy(records[row]))
            except Exception as error:
                expected = error
            # The text tells 1 from 1.0 and from True, and 0.0 from -0.0.
            assert repr(answer) == repr(expected), (
                f"{source}\non {records[row]!r} gives {answer!r}, not {expected!r}"
            )
        answered += len(answers)
    return answered


def run(first_seed, cases):
    """Goes on until so many cases have had a native answer. Returns the number of functions."""
    for count, seed in enumerate(itertools.count(first_seed), 1):
        cases -= check(seed)
        if cases <= 0:
            return count


if __name__ == "__main__":
    print(run(int(sys.argv[1]), int(sys.argv[2])), "functions, and no difference")
