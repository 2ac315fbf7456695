"""What `firesteel shell` starts with."""

from firesteel import SparkContext, __version__, install_as_pyspark
from firesteel.sql import SparkSession


def start() -> tuple[SparkContext, SparkSession]:
    """Starts a session, and says so."""
    install_as_pyspark()
    spark = SparkSession.builder.getOrCreate()
    print(f"firesteel {__version__} on {spark.sparkContext.master}: `sc` and `spark` are ready.")
    if spark.sparkContext.uiWebUrl:
        print(f"The UI is at {spark.sparkContext.uiWebUrl}")
    return spark.sparkContext, spark
