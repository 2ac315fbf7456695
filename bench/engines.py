"""How each engine is built and started."""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "bench" / "programs"
BUILD = ROOT / "target" / "bench"

# Programs that exist in Python alone.
TRANSLATABLE = ["access_log", "bigrams", "inverted_index", "components", "dict_records"]
TRANSLATABLE += ["json_funnel", "distances"]
EVERYDAY = [*TRANSLATABLE, "odd_log", "regex_log", "anonymize", "profiles"]

# The workloads of those peers that do not have all.
SOME = {"renoir": ["wordcount", "join", "pagerank"], "duckdb": ["wordcount", "sort", "join"]}

# Given a workload, the data's folder and a master: a command, and variables to run it with.
Engine = Callable[[str, Path, str], tuple[list[str], dict[str, str]]]


def build_example(name: str) -> str:
    """The path of a Rust example, built for speed."""
    build = ["cargo", "build", "--release", "--features", "firesteel/ui", "--example", name]
    subprocess.run(build, cwd=ROOT, check=True)
    return str(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "release/examples", name))


def rust(settings: dict[str, str] | None = None) -> Engine:
    """Firesteel, from Rust."""
    binary = build_example("workloads")
    variables = {"FIRESTEEL_CONF": json.dumps(settings or {})}
    return lambda name, data, master: ([binary, name, str(data), "--master", master], variables)


def _script(*interpreter: str, flags: Sequence[str] = ()) -> Engine:
    variables = {"PYSPARK_PYTHON": sys.executable, "SPARK_SCALA_VERSION": "2.13"}

    def start(name: str, data: Path, master: str) -> tuple[list[str], dict[str, str]]:
        program = PROGRAMS / ("everyday.py" if name in EVERYDAY else "jobs.py")
        return [*interpreter, str(program), name, str(data), "--master", master, *flags], variables

    return start


def python(settings: dict[str, str] | None = None) -> Engine:
    """Firesteel, from the unmodified PySpark program. Its UI is on, and Spark's is not."""
    settings = {"spark.ui.enabled": "true"} | (settings or {})
    flags = [f"--conf={name}={value}" for name, value in settings.items()]
    return _script(sys.executable, "-m", "firesteel", flags=flags)


def interpreted() -> Engine:
    """The same, with the native tier off."""
    return python({"firesteel.python.native": "false"})


def pyspark() -> Engine:
    """PySpark."""
    return _script(sys.executable)


def spark_submit(program: str, master: str) -> tuple[list[str], dict[str, str]]:
    """The start of a command for a Scala program, compiled by the compiler among PySpark's jars."""
    spec = importlib.util.find_spec("pyspark")
    if spec is None or spec.origin is None:
        raise RuntimeError("the peers need `pip install pyspark`, and Java 17")
    home, jar, source = (
        Path(spec.origin).parent,
        BUILD / f"{program}.jar",
        PROGRAMS / f"{program}.scala",
    )
    if not jar.exists() or jar.stat().st_mtime < source.stat().st_mtime:
        BUILD.mkdir(parents=True, exist_ok=True)
        compiler = ["java", "-cp", f"{home}/jars/*", "scala.tools.nsc.Main", "-usejavacp"]
        subprocess.run([*compiler, "-d", str(jar), str(source)], check=True)
    variables = {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    flags = ["--master", master, "--class", program, "--driver-memory", "4g"]
    flags += ["--driver-java-options", "-XX:+UseParallelGC"]
    for setting in ("ui.enabled=false", "log.level=ERROR", "driver.host=127.0.0.1"):
        flags += ["--conf", f"spark.{setting}"]
    return [str(home / "bin" / "spark-submit"), *flags, str(jar)], variables


def scala() -> Engine:
    """Spark from Scala. The second run is timed."""

    def start(name: str, data: Path, master: str) -> tuple[list[str], dict[str, str]]:
        submit, variables = spark_submit("Jobs", master)
        return [*submit, name, str(data), "1" if name == "startup" else "2"], variables

    return start


def _with_threads(*program: str) -> Engine:
    return lambda name, data, master: (
        [*program, name, str(data), master.removeprefix("local[")[:-1]],
        {},
    )


def renoir() -> Engine:
    """Renoir, from crates.io."""
    target = BUILD / "renoir"
    build = ["cargo", "build", "--release", "--locked", "--target-dir", str(target)]
    subprocess.run(build, cwd=ROOT / "bench" / "peers" / "renoir", check=True)
    return _with_threads(str(target / "release" / "renoir-jobs"))


def duckdb() -> Engine:
    """DuckDB, from its Python package."""
    return _with_threads(sys.executable, str(PROGRAMS / "duckdb_jobs.py"))


ENGINES: dict[str, Callable[[], Engine]] = {
    "rust": rust,
    "scala": scala,
    "python": python,
    "interpreted": interpreted,
    "pyspark": pyspark,
    "renoir": renoir,
    "duckdb": duckdb,
}
