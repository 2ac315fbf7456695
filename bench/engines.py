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


def scala() -> Engine:
    """Spark from Scala, compiled by the compiler among PySpark's jars. The second run is timed."""
    spec = importlib.util.find_spec("pyspark")
    if spec is None or spec.origin is None:
        raise RuntimeError("the peers need `pip install pyspark`, and Java 17")
    home, jar, source = Path(spec.origin).parent, BUILD / "jobs.jar", PROGRAMS / "Jobs.scala"
    if not jar.exists() or jar.stat().st_mtime < source.stat().st_mtime:
        BUILD.mkdir(parents=True, exist_ok=True)
        compiler = ["java", "-cp", f"{home}/jars/*", "scala.tools.nsc.Main", "-usejavacp"]
        subprocess.run([*compiler, "-d", str(jar), str(source)], check=True)
    variables = {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    flags = [
        "--driver-memory",
        "4g",
        "--driver-java-options",
        "-XX:+UseParallelGC",
        "--class",
        "Jobs",
    ]
    for setting in (
        "spark.ui.enabled=false",
        "spark.log.level=ERROR",
        "spark.driver.host=127.0.0.1",
    ):
        flags += ["--conf", setting]

    def start(name: str, data: Path, master: str) -> tuple[list[str], dict[str, str]]:
        runs = "1" if name == "startup" else "2"
        submit = [str(home / "bin" / "spark-submit"), "--master", master, *flags]
        return [*submit, str(jar), name, str(data), runs], variables

    return start


ENGINES: dict[str, Callable[[], Engine]] = {
    "rust": rust,
    "scala": scala,
    "python": python,
    "interpreted": interpreted,
    "pyspark": pyspark,
}
