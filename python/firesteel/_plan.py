"""The plan behind each RDD, and how it becomes the engine's lineage.

A plan is a list of operators, never a composed closure. A run of `Step`s becomes one chain in the
engine. Its functions are captured (pickled) together: when something other than a step is built on
them, when they are cached, and otherwise afresh at each action.

The engine's nodes are built only when they are needed. So a path may be missing until the first
action, and `cache` is honoured by children that were made before the call.
"""

from __future__ import annotations

import itertools
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from firesteel import _native, _pickling
from firesteel._own_code import is_ours

Site = tuple[str, str, int]

_lock = threading.RLock()
_numbers = itertools.count()
# Counts the steps that have become boundaries. Nodes built before the last one may bypass it.
_epoch = 0


def call_site() -> Site:
    """The method that the user has called, and the file and line of that call."""
    frame = sys._getframe(1)
    while frame.f_back and is_ours(frame.f_back.f_code.co_filename):
        frame = frame.f_back
    caller = frame.f_back or frame
    return frame.f_code.co_name, caller.f_code.co_filename, caller.f_lineno


class Step(NamedTuple):
    """An operator that calls Python code on the records of one partition."""

    parent: Plan
    kind: str
    argument: object
    keeps_keys: bool = False
    is_barrier: bool = False


class Trace(NamedTuple):
    """The functions behind some records. It outlives the plans, and holds none of their data."""

    # A pickled list that ends with an argument for each step, or a combine's pickled functions.
    functions: _native.Pickled | None
    # The kind and the site of each step. A combine's kind is `fold`.
    steps: tuple[tuple[str, Site], ...]
    earlier: tuple[Trace, ...]


class Plan:
    """How one RDD is computed: by a step, or as a boundary that the engine builds from `feeds`."""

    def __init__(self, site: Site, partition_function: Callable[[Any], Any] | None) -> None:
        self.site, self.number = site, next(_numbers)
        # What the keys are partitioned by, if the engine finds that they are.
        self.partition_function = partition_function
        self.step: Step | None = None
        self.storage: tuple[bool, bool] | None = None
        self.trace = Trace(None, (), ())
        self._feeds: tuple[Feed, ...] = ()
        self._build: Callable[..., _native.Rdd] | None = None
        self._native: _native.Rdd | None = None
        self._epoch = -1
        self._holds_data = False
        self._has_run = False

    @classmethod
    def of_step(cls, step: Step) -> Plan:
        """A plan whose function is not captured yet."""
        plan = cls(call_site(), step.parent.partition_function if step.keeps_keys else None)
        plan.step = step
        return plan

    @classmethod
    def boundary(
        cls,
        build: Callable[..., _native.Rdd],
        *parents: Plan,
        holds_data: bool,
        partition_function: Callable[[Any], Any] | None = None,
    ) -> Plan:
        """A plan that `build` makes from the call site and a `Feed` for each parent.

        One that holds data, as a shuffle does, is never built again once a job has used it.
        """
        plan = cls(call_site(), partition_function)
        plan._feeds = tuple(Feed(parent) for parent in parents)
        plan.trace = Trace(None, (), tuple(feed.trace for feed in plan._feeds))
        plan._build, plan._holds_data = build, holds_data
        return plan

    def become_boundary(self) -> None:
        """Gives the plan a node of its own, which can be cached or checkpointed."""
        global _epoch
        with _lock:
            if self.step is not None:
                self._feeds = (Feed(self, owns_it=True),)
                self.trace = self._feeds[0].trace
                self._build, self.step = lambda site, feed: feed.rdd(site), None
                _epoch += 1
            self._holds_data = True

    def set_storage(self, storage: tuple[bool, bool] | None) -> None:
        """Has partitions kept in memory, on disk, in both, or with None nowhere."""
        with _lock:
            if storage is not None:
                self.become_boundary()
            self.storage = storage
            if self._native is not None and storage is not None:
                self._native.persist(*storage)
            elif self._native is not None:
                self._native.unpersist()

    def nearest_boundary(self) -> Plan:
        """This plan, or the first ancestor that is not a step. It has as many partitions."""
        plan = self
        while plan.step is not None:
            plan = plan.step.parent
        return plan

    def native(self, *, for_job: bool) -> _native.Rdd:
        """The engine's RDD for this boundary. Lineage may be deep, so this does not recurse."""
        with _lock:
            stack = [self]
            while stack:
                plan = stack.pop()
                if plan._is_ready(for_job):
                    continue
                bases = [feed.base() for feed in plan._feeds]
                if waiting := [base for base in bases if not base._is_ready(for_job)]:
                    stack += [plan, *waiting]
                else:
                    plan._make_ready(for_job)
            assert self._native is not None
            return self._native

    def _is_ready(self, for_job: bool) -> bool:
        return self._build is None or (self._epoch == _epoch and self._has_run >= for_job)

    def _make_ready(self, for_job: bool) -> None:
        if self._epoch != _epoch and self._build is not None:
            self._native = self._build(self.site, *self._feeds)
            self._epoch = _epoch
            if self.storage is not None:
                self._native.persist(*self.storage)
        self._has_run = for_job
        if self._holds_data and (for_job or not self._feeds):
            # The node is final. It knows its own lineage, so our hold on the ancestors can go.
            self._build, self._feeds = None, ()


class Feed:
    """The records of a plan, with the functions of its last run of steps captured now."""

    def __init__(self, plan: Plan, *, owns_it: bool = False) -> None:
        steps: list[Step] = []
        earlier = plan
        while earlier.step is not None:
            steps.append(earlier.step)
            earlier = earlier.step.parent
        steps.reverse()
        results = [step.parent for step in steps[1:]] + [plan]
        self._calls = [
            (step.kind, result.site, result.number)
            for step, result in zip(steps, results, strict=False)
        ]
        self._functions = _pickling.capture([step.argument for step in steps]) if steps else None
        self._steps = [step._replace(argument=None) for step in steps]
        calls = tuple((kind, site) for kind, site, _ in self._calls)
        self.trace = Trace(self._functions, calls, (earlier.trace,))
        # The input of each step, and then the result: any of them may be cached later.
        self._plans = [step.parent for step in steps] + ([] if owns_it else [plan])

    def _start(self) -> int:
        return next(i for i in reversed(range(len(self._plans))) if self._plans[i].step is None)

    def base(self) -> Plan:
        """The last boundary on the way to these records."""
        return self._plans[self._start()]

    def _resolve(self) -> tuple[_native.Rdd, _native.Steps | None]:
        with _lock:
            base, start = self.base().native(for_job=False), self._start()
        steps = self._steps[start:]
        if not steps or self._functions is None:
            return base, None
        return base, _native.Steps(
            self._functions,
            self._calls[start:],
            all(step.keeps_keys for step in steps),
            any(step.is_barrier for step in steps),
        )

    def rdd(self, site: Site) -> _native.Rdd:
        """The records, as the engine's RDD."""
        base, steps = self._resolve()
        return base if steps is None else base.chain(site, steps)

    def pairs(self, site: Site, *, for_fold: bool = False) -> _native.PairRdd:
        """The records, as the input of a keyed operator."""
        base, steps = self._resolve()
        return _native.PairRdd(base, site, steps, for_fold)
