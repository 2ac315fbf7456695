"""The ways in which an unmodified PySpark program gets to run."""

import os
import sys

from helpers import COMMAND, run, run_script, write_script


def test_a_script_gets_firesteel_as_pyspark_in_the_driver_and_in_tasks(tmp_path):
    write_script(tmp_path, "def double(n):\n    import pyspark.sql\n    return 2 * n", "beside.py")
    script = """
        import sys
        from beside import double
        from py4j.protocol import Py4JJavaError
        from pyspark import *
        from pyspark import cloudpickle, __version__
        from pyspark.core.rdd import RDD
        from pyspark.sql import DataFrame, Row, SparkSession
        from pyspark.util import VersionUtils

        builder = SparkSession.builder.master("local-cluster[2,1,1024]")
        spark = builder.config("x", True).getOrCreate()
        sc = spark.sparkContext
        log4j = sc._jvm.org.apache.log4j
        log4j.LogManager.getLogger("org").setLevel(log4j.Level.ERROR)
        print(sys.argv[1:], sc.range(3).map(double).collect(), spark.conf.get("x"))
        print(VersionUtils.majorMinorVersion(__version__), sc._jsc.sc().maxNumConcurrentTasks())
        try:
            sc.range(1).map(lambda n: 1 / n).collect()
        except Py4JJavaError as error:
            print(type(error).__name__)
        try:
            from pyspark.sql import functions
        except ImportError as error:
            print(str(error).partition(":")[0])
    """
    done = run_script(tmp_path, script, "--flag", "a b", env={"PATH": "/nowhere"}, cwd="/")
    assert done.stdout.splitlines() == [
        "['--flag', 'a b'] [0, 2, 4] true",
        "(4, 3) 2",
        "ZeroDivisionError",
        "pyspark.sql.functions is not supported",
    ]
    assert done.stderr == ""


def test_no_package_named_pyspark_is_installed():
    probe = "import firesteel, importlib.util; print(importlib.util.find_spec('pyspark'))"
    assert run(sys.executable, "-c", probe).stdout == "None\n"


def test_a_failing_script_shows_its_own_traceback_and_status(tmp_path):
    done = run_script(tmp_path, "raise KeyError('mine')", check=False)
    assert done.returncode == 1 and "job.py" in done.stderr and "runpy" not in done.stderr
    assert run_script(tmp_path, "raise SystemExit(7)", check=False).returncode == 7


def test_submit_passes_settings_files_and_arguments(tmp_path):
    (tmp_path / "lib").mkdir()
    module = write_script(tmp_path / "lib", "ANSWER = 42", "shipped.py")
    properties = write_script(
        tmp_path, "# ours\r\nspark.a 1\r\nspark.b = 2\r\nspark.c:3", "spark.conf"
    )
    script = """
        import sys
        from pyspark import SparkContext
        sc = SparkContext()
        answer = sc.range(1).map(lambda _: __import__("shipped").ANSWER).first()
        values = [sc.getConf().get(f"spark.{c}") for c in "abc"]
        print(sc.master, sc.appName, values, answer, sys.argv[1:])
    """
    flags = ["--master", "local[3]", "--name", "$(it's) text", "--properties-file", properties]
    flags += [
        "--conf",
        "spark.c=x=y",
        "--py-files",
        module,
        "--num-executors",
        "9",
        "--jars",
        "a.jar",
    ]
    done = run(COMMAND, "submit", *flags, write_script(tmp_path, script), "--master", "mine")
    assert done.stdout == "local[3] $(it's) text ['1', '2', 'x=y'] 42 ['--master', 'mine']\n"
    assert "cannot find absent.py" in run(COMMAND, "submit", "absent.py", check=False).stderr


def test_it_works_under_pytest(tmp_path):
    tests = """
        from pyspark import SparkContext

        def triple(n):
            assert n >= 0
            return 3 * n

        def test_triples():
            with SparkContext("local[2]") as sc:
                assert sc.range(3).map(triple).collect() == [0, 3, 6]
    """
    path = write_script(tmp_path, tests, "test_theirs.py")
    assert (
        "1 passed"
        in run(sys.executable, "-m", "firesteel", "-m", "pytest", path, cwd=tmp_path).stdout
    )


def test_the_shell_has_a_ready_context():
    typed = (
        "class Box:\n    size = 5\n\nsc.range(3).map(lambda n: n * Box.size).collect(), sc.master\n"
    )
    assert (
        "([0, 5, 10], 'local[1]')"
        in run(COMMAND, "shell", "--master", "local[1]", input=typed).stdout
    )


def test_it_works_in_a_jupyter_kernel(tmp_path):
    notebook = """
        import threading
        from jupyter_client.manager import start_new_kernel

        manager, client = start_new_kernel()
        quiet = "pyspark.SparkConf().set('spark.ui.showConsoleProgress', False)"
        for cell in [
            "import firesteel; firesteel.install_as_pyspark()",
            f"import pyspark, time; sc = pyspark.SparkContext('local[2]', conf={quiet})",
            "def square(n): return n * n",
            "sc.range(2).foreach(lambda _: time.sleep(1000))",
            "print(sc.range(4).map(square).sum())",
        ]:
            if "sleep" in cell:
                threading.Timer(1, manager.interrupt_kernel).start()
            print(client.execute_interactive(cell, stop_on_error=False)["content"].get("ename"))
        manager.shutdown_kernel()
    """
    variables = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path), "IPYTHONDIR": str(tmp_path)}
    done = run(sys.executable, write_script(tmp_path, notebook), env=variables)
    assert done.stdout.split() == ["None"] * 3 + ["KeyboardInterrupt", "14", "None"]


def test_joblib_spark_runs_its_batches_in_workers(tmp_path):
    script = """
        import os
        from joblib import Parallel, delayed, parallel_backend
        from joblibspark import register_spark

        register_spark()
        with parallel_backend("spark", n_jobs=2):
            results = Parallel()(delayed(lambda n: (n * n, os.getpid()))(n) for n in range(9))
        print(sum(square for square, pid in results if pid != os.getpid()))
    """
    assert run_script(tmp_path, script).stdout == "204\n"


def test_hyperopt_runs_its_trials_in_workers(tmp_path):
    script = """
        from hyperopt import SparkTrials, fmin, hp, rand

        trials = SparkTrials(parallelism=2)
        space = hp.uniform("x", -1, 1)
        fmin(abs, space, algo=rand.suggest, max_evals=3, trials=trials, verbose=False)
        print(trials.count_successful_trials())
    """
    assert run_script(tmp_path, script).stdout == "3\n"
