"""PySpark's RDD API on an engine written in Rust, with no JVM.

>>> sc.parallelize([1, 2, 3, 4, 5], 3).map(lambda x: x + 1).collect()
[2, 3, 4, 5, 6]
"""

from firesteel import _native
from firesteel._alias import install_as_pyspark
from firesteel.accumulators import Accumulator, AccumulatorParam
from firesteel.broadcast import Broadcast
from firesteel.conf import SparkConf
from firesteel.context import SparkContext
from firesteel.errors import JobError
from firesteel.files import SparkFiles
from firesteel.profiler import BasicProfiler, Profiler
from firesteel.rdd import RDD, RDDBarrier
from firesteel.serializers import CPickleSerializer, MarshalSerializer
from firesteel.status import SparkExecutorInfo, SparkJobInfo, SparkStageInfo, StatusTracker
from firesteel.storagelevel import StorageLevel
from firesteel.taskcontext import BarrierTaskContext, BarrierTaskInfo, TaskContext
from firesteel.util import InheritableThread, inheritable_thread_target

__version__: str = _native.VERSION

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "BarrierTaskContext",
    "BarrierTaskInfo",
    "BasicProfiler",
    "Broadcast",
    "CPickleSerializer",
    "InheritableThread",
    "JobError",
    "MarshalSerializer",
    "Profiler",
    "RDDBarrier",
    "SparkConf",
    "SparkContext",
    "SparkExecutorInfo",
    "SparkFiles",
    "SparkJobInfo",
    "SparkStageInfo",
    "StatusTracker",
    "StorageLevel",
    "TaskContext",
    "inheritable_thread_target",
    "install_as_pyspark",
]
