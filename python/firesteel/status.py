"""The state of jobs, stages and executors."""

from typing import NamedTuple

from firesteel import _native


class SparkJobInfo(NamedTuple):
    """A job. Its status is RUNNING, SUCCEEDED or FAILED."""

    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    """A stage. One that was skipped has no tasks."""

    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class SparkExecutorInfo(NamedTuple):
    """An executor. Its port and its memory figures are not reported, and are 0."""

    host: str
    port: int
    cacheSize: int
    numRunningTasks: int
    usedOnHeapStorageMemory: int = 0
    usedOffHeapStorageMemory: int = 0
    totalOnHeapStorageMemory: int = 0
    totalOffHeapStorageMemory: int = 0


class StatusTracker:
    """Answers questions about running jobs and the last thousand finished ones.

    >>> sc.setJobGroup("totals", "adds numbers up")
    >>> sc.range(9).sum()
    36
    >>> [job] = sc.statusTracker().getJobIdsForGroup("totals")
    >>> sc.statusTracker().getJobInfo(job).status
    'SUCCEEDED'
    """

    def __init__(self, application: _native.Application) -> None:
        self._application = application

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        """The jobs of a group, or those of none, newest first."""
        return [job for job, group, _, _ in self._application.jobs()[::-1] if group == jobGroup]

    def getActiveJobsIds(self) -> list[int]:
        """The jobs that are running."""
        return [job for job, _, status, _ in self._application.jobs() if status == "RUNNING"]

    def getActiveStageIds(self) -> list[int]:
        """The stages that are running."""
        return [stage for stage, _, is_active, _ in self._application.stages() if is_active]

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        """A job, if it is remembered."""
        jobs = self._application.jobs()
        found = (SparkJobInfo(job, stages, state) for job, _, state, stages in jobs if job == jobId)
        return next(found, None)

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        """A stage, if it is remembered."""
        for stage, name, _, (*tasks, attempt) in self._application.stages():
            if stage == stageId:
                return SparkStageInfo(stage, attempt, name, *tasks)
        return None

    def getExecutorInfos(self) -> list[SparkExecutorInfo]:
        """The live executors."""
        executors = self._application.executors()
        return [SparkExecutorInfo(host, 0, 0, running) for host, _, running in executors]
