"""The release of PySpark whose API this package follows. Its own is `firesteel.__version__`."""

__version__ = "4.3.0"
