"""The local properties, groups and tags of each thread's jobs, and cancelling by them."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firesteel.context import SparkContext


class _Tags(set[str]):
    """A set that prints the same in every process."""

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, sorted(self)))}}}" if self else "set()"


def setLocalProperty(self: SparkContext, key: str, value: str | None) -> None:
    """Sets or removes a property that this thread's jobs pass to their tasks."""
    self._application.set_local_property(key, value)


def getLocalProperty(self: SparkContext, key: str) -> str | None:
    """A property of this thread."""
    return self._application.local_properties().get(key)


def setJobGroup(
    self: SparkContext, groupId: str, description: str, interruptOnCancel: bool = False
) -> None:
    """Puts this thread's later jobs in a group, which can be cancelled as one."""
    self.setLocalProperty("spark.jobGroup.id", groupId)
    self.setJobDescription(description)
    self.setInterruptOnCancel(interruptOnCancel)


def setJobDescription(self: SparkContext, value: str | None) -> None:
    """Describes this thread's later jobs."""
    self.setLocalProperty("spark.job.description", value)


def setInterruptOnCancel(self: SparkContext, interruptOnCancel: bool) -> None:
    """Sets the local property of this name. Cancelling always ends tasks at once."""
    self.setLocalProperty("spark.job.interruptOnCancel", str(interruptOnCancel).lower())


def getJobTags(self: SparkContext) -> set[str]:
    """The tags that this thread's jobs get."""
    return _Tags(self._application.job_tags())


def addJobTag(self: SparkContext, tag: str) -> None:
    """Gives this thread's later jobs a tag, which must not be empty or hold a comma."""
    self._application.set_job_tags(self.getJobTags() | {tag})


def removeJobTag(self: SparkContext, tag: str) -> None:
    """Takes a tag from this thread's later jobs."""
    self._application.set_job_tags(self.getJobTags() - {tag})


def clearJobTags(self: SparkContext) -> None:
    """Takes all tags from this thread's later jobs."""
    self._application.set_job_tags(set())


def cancelJobGroup(self: SparkContext, groupId: str) -> None:
    """Cancels the running jobs of a group."""
    self._application.cancel_job_group(groupId)


def cancelJobsWithTag(self: SparkContext, tag: str) -> None:
    """Cancels the running jobs that have a tag."""
    self._application.cancel_jobs_with_tag(tag)


def cancelAllJobs(self: SparkContext) -> None:
    """Cancels all running jobs."""
    self._application.cancel_all_jobs()
