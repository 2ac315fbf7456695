"""PySpark's serializers. A context accepts and ignores them: the engine has its own encoding."""

import marshal
import pickle
from typing import Any

import cloudpickle


class Serializer:
    """Turns objects into bytes and back, with pickle.

    >>> Serializer().loads(Serializer().dumps([1]))
    [1]
    """

    _format: Any = pickle

    def dumps(self, obj: object) -> bytes:
        """The bytes of an object."""
        return bytes(self._format.dumps(obj))

    def loads(self, obj: bytes) -> Any:
        """The object of some bytes."""
        return self._format.loads(obj)


class CloudPickleSerializer(Serializer):
    """Pickles functions and classes by value too."""

    _format = cloudpickle


class MarshalSerializer(Serializer):
    """Uses `marshal`."""

    _format = marshal


class BatchedSerializer(Serializer):
    """Uses another serializer."""

    def __init__(self, serializer: Serializer, batchSize: int = -1) -> None:
        self._format = serializer


AutoBatchedSerializer = BatchedSerializer
CPickleSerializer = PickleSerializer = CloudPickleSerializer
