"""The entry point of the Python front."""

from __future__ import annotations

import atexit
import itertools
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

from firesteel import _alias, _environment, _native, _process, _py4j, _task, broadcast, version
from firesteel._ops import job_groups, sources
from firesteel._plan import Plan
from firesteel.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from firesteel.broadcast import Broadcast
from firesteel.conf import SparkConf
from firesteel.errors import refusal
from firesteel.files import AddedFiles, SparkFiles, StrPath
from firesteel.rdd import RDD
from firesteel.status import StatusTracker

if TYPE_CHECKING:
    from firesteel._shipping import Shipper

T = TypeVar("T")
U = TypeVar("U")


class SparkContext:
    """A running application. There is one at a time; it can be used as a context manager.

    The serializer, the batch size, the profilers and the JVM's arguments are accepted and ignored.

    >>> sc.master
    'local[2]'
    """

    PACKAGE_EXTENSIONS = (".zip", ".egg", ".jar", ".whl")

    _active_spark_context: ClassVar[SparkContext | None] = None
    _lock: ClassVar = threading.RLock()
    _gateway: ClassVar = _py4j.ClientServer()
    _root_logger: ClassVar = _py4j.Logger("root")
    _jvm: ClassVar = _py4j.jvm(_root_logger)

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Iterable[StrPath] | None = None,
        environment: Mapping[str, object] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
        gateway: object = None,
        jsc: object = None,
        profiler_cls: object = None,
        udf_profiler_cls: object = None,
        memory_profiler_cls: object = None,
    ) -> None:
        if _task.current is not None:
            raise RuntimeError("a SparkContext can only be made and used in the driver")
        self._conf = SparkConf().setAll(conf.getAll() if conf else [])
        given = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        self._conf.setAll((name, value) for name, value in given.items() if value)
        self._conf.setExecutorEnv(pairs=[(k, str(v)) for k, v in (environment or {}).items()])
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", os.path.basename(sys.argv[0]) or "firesteel")
        self.startTime = time.time_ns() // 1_000_000
        self.applicationId = f"local-{self.startTime}"
        settings = dict(self._conf.set("spark.app.id", self.applicationId).getAll())

        self.master, self.appName = settings["spark.master"], settings["spark.app.name"]
        self.sparkHome = settings.get("spark.home")
        self.pythonExec = sys.executable
        self.pythonVer = f"{sys.version_info.major}.{sys.version_info.minor}"
        self.environment = _worker_variables(settings)
        self._native_mode = _native_mode(settings)
        self.resources: dict[str, object] = {}

        with SparkContext._lock:
            self._start(settings)
        try:
            self._add_initial_files(pyFiles or ())
        except BaseException:
            self.stop()
            raise

    def _start(self, settings: dict[str, str]) -> None:
        if (running := SparkContext._active_spark_context) is not None:
            raise ValueError(
                f"Cannot run multiple SparkContexts at once: {running!r} is running. "
                "Stop it first, or use SparkContext.getOrCreate()"
            )
        self._variables_at_start = os.environ.copy()
        self._application = _native.Application(
            settings, sys.executable, _process.arguments(), list(self.environment.items())
        )
        self.uiWebUrl = self._application.ui_url()
        if "ipykernel" in sys.modules:
            from firesteel import _notebook

            _notebook.watch(self._application)
        self._rdd_ids = itertools.count()
        local_dir = settings.get("spark.local.dir", "").partition(",")[0]
        self._files = SparkFiles._added = AddedFiles(local_dir or None)
        self._shipper: Shipper | None = None
        if self._application.is_on_cluster():
            from firesteel import _shipping

            self._shipper = _shipping.Shipper(self._application)
        self._jsc: _py4j.Partial | None = _py4j.spark_context(
            self._application, lambda: self._jsc is None
        )
        SparkContext._active_spark_context = self
        atexit.register(self.stop)

    def _add_initial_files(self, py_files: Iterable[StrPath]) -> None:
        def listed(setting: str) -> list[str]:
            return [path for path in self._conf.get(setting, "").split(",") if path]

        for path in listed("spark.files"):
            self.addFile(path)
        for path in listed("spark.archives"):
            self.addArchive(path)
        for module in (*py_files, *listed("spark.submit.pyFiles")):
            self.addPyFile(module)

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        """The running context, or else a new one."""
        with SparkContext._lock:
            return SparkContext._active_spark_context or cls(conf=conf)

    def stop(self) -> None:
        """Cancels all jobs, ends all processes and removes their files. It may be repeated."""
        self._application.stop()
        self._files.remove()
        self._jsc = None
        atexit.unregister(self.stop)
        with SparkContext._lock:
            if SparkContext._active_spark_context is self:
                SparkContext._active_spark_context = SparkFiles._added = None
                _native.while_waiting(None)

    def __enter__(self) -> SparkContext:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def _repr_html_(self) -> str:
        import html

        link = (
            f' <a href="{self.uiWebUrl}" target="_blank">Open the UI</a>' if self.uiWebUrl else ""
        )
        return f"<code>{html.escape(repr(self))}</code>{link}"

    def __reduce__(self) -> NoReturn:
        raise RuntimeError("a SparkContext can only be used in the driver, not in a task")

    def _new_rdd(self, plan: Plan) -> RDD[Any]:
        return RDD(self, plan)

    def _prepare_job(self) -> None:
        """Tells the engine what the next job's tasks must know about this process."""
        self._application.check_running()
        try:
            directory = os.getcwd()
        except FileNotFoundError:
            directory = None
        environment = _environment.Environment(
            is_aliased=_alias.is_installed(),
            module_path=[str(entry) for entry in sys.path],
            directory=directory,
            variables=_environment.changed_variables(self._variables_at_start, self.environment),
            files_root=self._files.root,
            files=self._files.files,
            shipment=self._shipper.prepare(self._files.root) if self._shipper else None,
            native_mode=self._native_mode,
            broadcasts=broadcast.worth_keeping(self._application.number()),
        )
        self._application.set_environment(pickle.dumps(environment))

    @property
    def version(self) -> str:
        """The release of Spark whose API this follows."""
        return version.__version__

    @property
    def defaultParallelism(self) -> int:
        """`spark.default.parallelism`, or else the number of slots of all executors."""
        return self._application.default_parallelism()

    @property
    def defaultMinPartitions(self) -> int:
        """How many partitions a file is read in at least, unless another number is asked for."""
        return min(self.defaultParallelism, 2)

    def getConf(self) -> SparkConf:
        """A copy of the settings."""
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    def sparkUser(self) -> str:
        """The name of the user who runs the application."""
        import getpass

        return os.environ.get("SPARK_USER") or getpass.getuser()

    def setLogLevel(self, logLevel: str) -> None:
        """Sets how much is logged to standard error, by the engine and by the log4j stand-in."""
        self._root_logger.setLevel(logLevel.upper())

    parallelize = sources.parallelize
    range = sources.range
    emptyRDD = sources.emptyRDD
    union = sources.union
    textFile = sources.textFile
    wholeTextFiles = sources.wholeTextFiles
    binaryFiles = sources.binaryFiles
    binaryRecords = sources.binaryRecords
    pickleFile = sources.pickleFile

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterator[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        """All that a function returns for each of the listed partitions, or for all.

        >>> sc.runJob(sc.range(6, numSlices=3), lambda numbers: [sum(numbers)], [2, 0])
        [9, 1]
        """
        return rdd.mapPartitions(partitionFunc)._collect(partitions)

    def broadcast(self, value: T) -> Broadcast[T]:
        """Takes a snapshot of a value, which each executor is then sent once."""
        self._application.check_running()
        return Broadcast(self._application, value)

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        """Makes a total that starts at `value`. Anything but a number needs an `accum_param`."""
        if accum_param is None:
            kind = next((k for k in (int, float, complex) if isinstance(value, k)), None)
            if kind is None:
                raise TypeError(f"an accumulator of {type(value).__name__} needs an accum_param")
            accum_param = AddingAccumulatorParam(kind())
        return Accumulator(self._application, value, accum_param)

    def addFile(self, path: StrPath, recursive: bool = False) -> None:
        """Copies a file, or with `recursive` a folder, to where `SparkFiles.get` finds it."""
        self._files.add_file(path, recursive)

    def addPyFile(self, path: StrPath) -> None:
        """Like `addFile`, for a module or a zip file of modules, which can then be imported."""
        import importlib

        copy = self._files.add_file(path, recursive=False)
        entry = copy if copy.lower().endswith(self.PACKAGE_EXTENSIONS) else os.path.dirname(copy)
        if entry not in sys.path:
            sys.path.insert(1, entry)
        importlib.invalidate_caches()

    def addArchive(self, path: StrPath) -> None:
        """Unpacks a zip or tar file to where `SparkFiles.get` finds it. `path#name` renames it."""
        self._files.add_archive(path)

    @property
    def listFiles(self) -> list[str]:
        """The URLs of the files that have been added."""
        return list(self._files.files)

    @property
    def listArchives(self) -> list[str]:
        """The URLs of the archives that have been added."""
        return list(self._files.archives)

    def setCheckpointDir(self, dirName: StrPath) -> None:
        """Has checkpoints written to a new folder within this one."""
        self._application.set_checkpoint_dir(dirName)

    def getCheckpointDir(self) -> str | None:
        """The URL of that new folder, if one has been set."""
        return self._application.checkpoint_dir()

    def statusTracker(self) -> StatusTracker:
        """The state of jobs, stages and executors."""
        return StatusTracker(self._application)

    setLocalProperty = job_groups.setLocalProperty
    getLocalProperty = job_groups.getLocalProperty
    setJobGroup = job_groups.setJobGroup
    setJobDescription = job_groups.setJobDescription
    setInterruptOnCancel = job_groups.setInterruptOnCancel
    getJobTags = job_groups.getJobTags
    addJobTag = job_groups.addJobTag
    removeJobTag = job_groups.removeJobTag
    clearJobTags = job_groups.clearJobTags
    cancelJobGroup = job_groups.cancelJobGroup
    cancelJobsWithTag = job_groups.cancelJobsWithTag
    cancelAllJobs = job_groups.cancelAllJobs

    def show_profiles(self) -> None:
        """Shows nothing: tasks are not profiled."""

    def dump_profiles(self, path: StrPath) -> None:
        """Writes nothing: tasks are not profiled."""

    hadoopFile = refusal("SparkContext.hadoopFile")
    hadoopRDD = refusal("SparkContext.hadoopRDD")
    newAPIHadoopFile = refusal("SparkContext.newAPIHadoopFile")
    newAPIHadoopRDD = refusal("SparkContext.newAPIHadoopRDD")
    sequenceFile = refusal("SparkContext.sequenceFile")
    getSystemProperty = refusal("SparkContext.getSystemProperty")
    setSystemProperty = refusal("SparkContext.setSystemProperty")


def _native_mode(settings: dict[str, str]) -> str:
    mode = settings.get("firesteel.python.native", "true").strip().lower()
    if mode not in ("true", "false", "eager"):
        raise ValueError(f"firesteel.python.native must be true, false or eager, not {mode!r}")
    return mode


def _worker_variables(settings: dict[str, str]) -> dict[str, str]:
    """The environment variables that workers get on top of the driver's."""
    prefix = "spark.executorEnv."
    variables = {k.removeprefix(prefix): v for k, v in settings.items() if k.startswith(prefix)}
    # All workers must hash a key alike, or equal keys would land in different partitions.
    seed = variables.get("PYTHONHASHSEED", os.environ.get("PYTHONHASHSEED", ""))
    variables["PYTHONHASHSEED"] = seed if seed.isdigit() else "0"
    # The slots fill the cores already.
    variables.setdefault("OMP_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
    return variables
