"""As much of `pyspark.sql` as RDD programs use. DataFrames and SQL are refused by name."""

from firesteel.errors import missing_class, refusal
from firesteel.sql.session import DataFrame, SparkSession
from firesteel.sql.types import Row

__all__ = ["Column", "DataFrame", "HiveContext", "Row", "SQLContext", "SparkSession", "Window"]


def _placeholder(name: str) -> type:
    """A class that annotations and `isinstance` can name, but that nothing can be made of."""
    return type(name, (), {"__init__": refusal(f"pyspark.sql.{name}"), "__module__": __name__})


Column, HiveContext, SQLContext, Window = map(
    _placeholder, ("Column", "HiveContext", "SQLContext", "Window")
)


def __getattr__(name: str) -> object:
    raise missing_class("pyspark.sql", name)
