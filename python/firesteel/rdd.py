"""The RDD. Its methods are written in `firesteel._ops`, a module for each kind."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, TypeVar

from firesteel import _native, _task
from firesteel._native import portable_hash
from firesteel._ops import (
    actions,
    explaining,
    joins,
    keyed,
    narrow,
    numeric,
    ordered,
    reshape,
    storage,
)
from firesteel._ops.numeric import BoundedFloat
from firesteel._plan import Feed, Plan, Site, Step, call_site
from firesteel.errors import refusal
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.context import SparkContext

__all__ = ["RDD", "BoundedFloat", "Partitioner", "PipelinedRDD", "RDDBarrier", "portable_hash"]

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")

# Spark's names for what these methods make.
_KINDS = {
    "parallelize": "ParallelCollectionRDD",
    "range": "ParallelCollectionRDD",
    "emptyRDD": "EmptyRDD",
}


class Partitioner(NamedTuple):
    """How an RDD's keys are spread over its partitions.

    >>> sc.range(9).keyBy(int).partitionBy(4).partitioner(6)
    2
    """

    numPartitions: int
    partitionFunc: Callable[[Any], int]

    def __call__(self, key: object) -> int:
        """The partition of a key."""
        return self.partitionFunc(key) % self.numPartitions


class RDD(Generic[T_co]):
    """A lazy, immutable collection, in partitions that are computed in parallel.

    A transformation returns a new RDD and runs nothing. An action runs a job.

    >>> sc.range(4).map(lambda n: n * n).sum()
    14
    """

    def __init__(self, ctx: SparkContext, plan: Plan) -> None:
        self.ctx = ctx
        self.is_checkpointed = self._has_checkpoint = False
        self._plan = plan
        self._id = next(ctx._rdd_ids)
        self._name: str | None = None
        self._level = StorageLevel.NONE

    def _step(
        self, kind: str, argument: object, keeps_keys: bool = False, is_barrier: bool = False
    ) -> RDD[Any]:
        step = Step(self._plan, kind, argument, keeps_keys, is_barrier)
        return PipelinedRDD(self.ctx, Plan.of_step(step))

    def _derive(
        self,
        build: Callable[..., _native.Rdd],
        *others: RDD[Any],
        is_shuffle: bool,
        partition_function: Callable[[Any], Any] | None = None,
    ) -> RDD[Any]:
        parents = [rdd._plan for rdd in (self, *others)]
        plan = Plan.boundary(
            build, *parents, holds_data=is_shuffle, partition_function=partition_function
        )
        return RDD(self.ctx, plan)

    def _job(self) -> tuple[_native.Rdd, Site]:
        """The engine's RDD for an action, with the functions as they are now, and the action."""
        self.ctx._prepare_job()
        feed = Feed(self._plan)
        feed.base().native(for_job=True)
        return feed.rdd(self._plan.site), call_site()

    def _collect(self, partitions: Sequence[int] | None = None) -> list[T_co]:
        native, site = self._job()
        return native.collect(site, None if partitions is None else list(partitions))

    def _layout(self) -> _native.Rdd:
        """An RDD of the engine's with the same partitions, for which nothing need be captured."""
        return self._plan.nearest_boundary().native(for_job=False)

    @property
    def context(self) -> SparkContext:
        """The context that it belongs to."""
        return self.ctx

    @property
    def is_cached(self) -> bool:
        """Whether it is persisted."""
        return self._plan.storage is not None

    @property
    def partitioner(self) -> Partitioner | None:
        """What its keys are known to be partitioned by."""
        function = self._plan.partition_function
        if function is None or not self._layout().is_partitioned():
            return None
        return Partitioner(self.getNumPartitions(), function)

    def getNumPartitions(self) -> int:
        """How many partitions it has."""
        return self._layout().partitions()

    def id(self) -> int:
        """A number that no other RDD of its context has."""
        return self._id

    def name(self) -> str | None:
        """Its name, if it has been given one."""
        return self._name

    def setName(self, name: str) -> RDD[T_co]:
        """Names it."""
        self._name = name
        return self

    def toDebugString(self) -> bytes:
        """Its lineage, indented at each shuffle.

        >>> sc.range(4, numSlices=2).toDebugString()
        b'PythonRDD[...(2)  ParallelCollectionRDD: range at ...'
        """
        lineage = Feed(self._plan).rdd(self._plan.site).debug_string()
        for operator, kind in _KINDS.items():
            lineage = lineage.replace(f" {operator} at ", f" {kind}: {operator} at ")
        title = f"PythonRDD[{self._id}] {self._name or ''}".strip()
        return f"{title}\n{lineage}".encode()

    def barrier(self: RDD[T]) -> RDDBarrier[T]:
        """Starts a stage whose tasks all run at once. See `BarrierTaskContext`."""
        return RDDBarrier(self)

    def __repr__(self) -> str:
        operator, file, line = self._plan.site
        kind = _KINDS.get(operator, "PythonRDD")
        return f"{self._name or ''} {kind}[{self._id}] at {file}:{line}".strip()

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(
            "an RDD can only be used in the driver, not in a task; join with it, or broadcast its "
            "collected records"
        )

    map = narrow.map
    flatMap = narrow.flatMap
    filter = narrow.filter
    mapPartitions = narrow.mapPartitions
    mapPartitionsWithIndex = mapPartitionsWithSplit = narrow.mapPartitionsWithIndex
    glom = narrow.glom
    explain = explaining.explain
    keyBy = narrow.keyBy
    keys = narrow.keys
    values = narrow.values
    mapValues = narrow.mapValues
    flatMapValues = narrow.flatMapValues
    sample = narrow.sample
    sampleByKey = narrow.sampleByKey
    randomSplit = narrow.randomSplit

    union = __add__ = reshape.union
    coalesce = reshape.coalesce
    repartition = reshape.repartition
    cartesian = reshape.cartesian
    zip = reshape.zip
    zipWithIndex = reshape.zipWithIndex
    zipWithUniqueId = reshape.zipWithUniqueId
    pipe = reshape.pipe

    partitionBy = keyed.partitionBy
    combineByKey = keyed.combineByKey
    reduceByKey = keyed.reduceByKey
    foldByKey = keyed.foldByKey
    aggregateByKey = keyed.aggregateByKey
    groupByKey = keyed.groupByKey
    groupBy = keyed.groupBy
    distinct = keyed.distinct
    reduceByKeyLocally = keyed.reduceByKeyLocally
    countByKey = keyed.countByKey
    countByValue = keyed.countByValue
    collectAsMap = keyed.collectAsMap
    lookup = keyed.lookup

    join = joins.join
    leftOuterJoin = joins.leftOuterJoin
    rightOuterJoin = joins.rightOuterJoin
    fullOuterJoin = joins.fullOuterJoin
    cogroup = joins.cogroup
    groupWith = joins.groupWith
    subtractByKey = joins.subtractByKey
    subtract = joins.subtract
    intersection = joins.intersection

    sortByKey = ordered.sortByKey
    sortBy = ordered.sortBy
    repartitionAndSortWithinPartitions = ordered.repartitionAndSortWithinPartitions
    takeOrdered = ordered.takeOrdered
    top = ordered.top
    min = ordered.min
    max = ordered.max

    collect = actions.collect
    collectWithJobGroup = actions.collectWithJobGroup
    toLocalIterator = actions.toLocalIterator
    take = actions.take
    first = actions.first
    isEmpty = actions.isEmpty
    takeSample = actions.takeSample
    count = actions.count
    foreach = actions.foreach
    foreachPartition = actions.foreachPartition
    reduce = actions.reduce
    treeReduce = actions.treeReduce
    fold = actions.fold
    aggregate = actions.aggregate
    treeAggregate = actions.treeAggregate

    sum = numeric.sum
    stats = numeric.stats
    mean = numeric.mean
    variance = numeric.variance
    stdev = numeric.stdev
    sampleVariance = numeric.sampleVariance
    sampleStdev = numeric.sampleStdev
    histogram = numeric.histogram
    countApprox = numeric.countApprox
    sumApprox = numeric.sumApprox
    meanApprox = numeric.meanApprox
    countApproxDistinct = numeric.countApproxDistinct

    cache = storage.cache
    persist = storage.persist
    unpersist = storage.unpersist
    getStorageLevel = storage.getStorageLevel
    checkpoint = storage.checkpoint
    localCheckpoint = storage.localCheckpoint
    isCheckpointed = storage.isCheckpointed
    isLocallyCheckpointed = storage.isLocallyCheckpointed
    getCheckpointFile = storage.getCheckpointFile
    cleanShuffleDependencies = storage.cleanShuffleDependencies
    saveAsTextFile = storage.saveAsTextFile
    saveAsPickleFile = storage.saveAsPickleFile

    saveAsHadoopFile = refusal("RDD.saveAsHadoopFile")
    saveAsHadoopDataset = refusal("RDD.saveAsHadoopDataset")
    saveAsNewAPIHadoopFile = refusal("RDD.saveAsNewAPIHadoopFile")
    saveAsNewAPIHadoopDataset = refusal("RDD.saveAsNewAPIHadoopDataset")
    saveAsSequenceFile = refusal("RDD.saveAsSequenceFile")
    toDF = refusal("RDD.toDF")
    withResources = refusal("RDD.withResources")
    getResourceProfile = refusal("RDD.getResourceProfile")


class PipelinedRDD(RDD[T_co]):
    """An RDD that a Python function makes of another."""


class RDDBarrier(Generic[T]):
    """An RDD on its way into a barrier stage. It needs a slot for each partition."""

    def __init__(self, rdd: RDD[T]) -> None:
        self.rdd = rdd

    def mapPartitions(
        self, f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """Like `RDD.mapPartitions`."""
        return self.mapPartitionsWithIndex(partial(narrow.without_index, f), preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """Like `RDD.mapPartitionsWithIndex`."""
        return self.rdd._step("partitions", partial(_at_barrier, f), preservesPartitioning, True)


def _at_barrier(
    f: Callable[[int, Iterator[T]], Iterable[U]], index: int, records: Iterator[T]
) -> Iterable[U]:
    if _task.current is not None:
        _task.current.is_barrier = True
    return f(index, records)
