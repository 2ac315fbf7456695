"""PySpark's profiler classes. A context accepts and ignores them."""


class Profiler:
    """The base of profilers."""

    def __init__(self, ctx: object) -> None:
        self.ctx = ctx


class BasicProfiler(Profiler):
    """PySpark's default profiler."""
