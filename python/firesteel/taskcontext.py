"""What a running task can find out about itself."""

from __future__ import annotations

from typing import NamedTuple

from firesteel import _task


class TaskContext:
    """A running task.

    >>> sc.range(2, numSlices=2).map(lambda _: TaskContext.get().partitionId()).collect()
    [0, 1]
    """

    def __init__(self, task: _task.Running) -> None:
        self._stage, self._partition, self._attempt, self._id = task.native.identity()
        self._properties = task.native.properties()

    @classmethod
    def get(cls) -> TaskContext | None:
        """The running task. In the driver there is none."""
        task = _task.current
        if task is None:
            return None
        return (BarrierTaskContext if task.is_barrier else TaskContext)(task)

    def stageId(self) -> int:
        """The task's stage."""
        return self._stage

    def partitionId(self) -> int:
        """The partition that it computes."""
        return self._partition

    def attemptNumber(self) -> int:
        """How many attempts at the partition came before this one."""
        return self._attempt

    def taskAttemptId(self) -> int:
        """An id that no other attempt at any task has."""
        return self._id

    def getLocalProperty(self, key: str) -> str | None:
        """A local property of the thread that submitted the job."""
        return self._properties.get(key)

    def cpus(self) -> int:
        """The slots that it takes, which is always one."""
        return 1

    def cpuAmount(self) -> float:
        """The same as a float."""
        return float(self.cpus())

    def resources(self) -> dict[str, object]:
        """Its GPUs and the like. Firesteel assigns none."""
        return {}


class BarrierTaskInfo(NamedTuple):
    """Where a task of a barrier stage runs, as `host:port`. Nothing listens on that port."""

    address: str


class BarrierTaskContext(TaskContext):
    """A task of a barrier stage, which can wait for its peers.

    >>> def exchange(records):
    ...     return [BarrierTaskContext.get().allGather(str(sum(records)))]
    >>> sc.range(4, numSlices=2).barrier().mapPartitions(exchange).collect()
    [['1', '5'], ['1', '5']]
    """

    @classmethod
    def get(cls) -> BarrierTaskContext:
        """The running task, which must be in a barrier stage."""
        return cls(_barrier_task())

    def barrier(self) -> None:
        """Waits until every task of the stage has called this."""
        self.allGather()

    def allGather(self, message: str = "") -> list[str]:
        """Waits likewise, and returns the messages of all tasks, by partition."""
        if not isinstance(message, str):
            raise TypeError(f"a message must be a str, not {type(message).__name__}")
        return _barrier_task().native.all_gather(message)

    def getTaskInfos(self) -> list[BarrierTaskInfo]:
        """Where each task of the stage runs."""
        return [BarrierTaskInfo(f"{host}:0") for host in _barrier_task().native.peer_hosts()]


def _barrier_task() -> _task.Running:
    if _task.current is None or not _task.current.is_barrier:
        raise RuntimeError("this is not a barrier stage; use rdd.barrier().mapPartitions(f)")
    return _task.current
