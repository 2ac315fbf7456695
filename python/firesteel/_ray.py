"""The master `ray://`: each executor is the child process of an actor on a Ray cluster."""

from __future__ import annotations

import collections
import subprocess
import sys
from typing import Any, NamedTuple

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("the master ray:// needs `pip install firesteel[ray]`") from error

# Why an executor ended, and its exit code as a shell gives it, unless it was taken away.
Exit = tuple[str, int | None]


class _Place(NamedTuple):
    """Where an executor is to run. Without a node, Ray chooses."""

    node: str | None
    cores: int
    memory: int | None


class _Host:
    def run(self, ticket: str) -> Exit:
        # The process must not detach: then it would outlive an actor that is killed.
        command = [sys.executable, "-c", "from firesteel._process import main; main()", "executor"]
        ended = subprocess.run(command, input=ticket, stderr=subprocess.PIPE, text=True)
        last_words = ended.stderr.strip().splitlines()[-3:]
        code = ended.returncode if ended.returncode >= 0 else 128 - ended.returncode
        return " ".join([f"its process ended with code {code}", *last_words]), code


class Launcher:
    """Starts, watches and stops the actors. The engine calls it from a thread of its own."""

    def __init__(self, address: str, executors: int | None, cores: int | None) -> None:
        self._busy: dict[int, tuple[_Place, Any, Any]] = {}
        self._has_connected = not ray.is_initialized()
        if self._has_connected:
            ray.init(address=address or "auto", log_to_driver=False)
        try:
            self._idle = collections.deque(_places(executors, cores))
        except BaseException:
            self.close()
            raise

    def plan(self) -> tuple[int, int, str]:
        """How many executors and slots there will be, and the driver's address."""
        slots = sum(place.cores for place in self._idle)
        return len(self._idle), slots, ray.util.get_node_ip_address()

    def next_size(self) -> tuple[int, int | None]:
        """The slots and the memory budget of the executor that `start` starts next."""
        return self._idle[0].cores, self._idle[0].memory

    def start(self, executor: int, ticket: str) -> None:
        """Starts an actor. If its own node has gone, another may take it."""
        place = self._idle[0]
        near = NodeAffinitySchedulingStrategy(place.node, soft=True) if place.node else "SPREAD"
        actor = ray.remote(_Host).options(num_cpus=place.cores, scheduling_strategy=near).remote()
        self._busy[executor] = self._idle.popleft(), actor, actor.run.remote(ticket)

    def watch(self) -> list[tuple[int, Exit]]:
        """The executors that have ended."""
        by_call = {call: executor for executor, (_, _, call) in self._busy.items()}
        ended, _ = ray.wait(list(by_call), num_returns=len(by_call), timeout=0)
        exits = ((by_call[call], self.stop(by_call[call], True)) for call in ended)
        return [(executor, why) for executor, why in exits if why]

    def stop(self, executor: int, is_ending: bool) -> Exit | None:
        """Kills an actor, after a moment for it to say why its executor has ended."""
        if executor not in self._busy:
            return None
        place, actor, call = self._busy.pop(executor)
        self._idle.append(place)
        try:
            why: Exit = ray.get(call, timeout=3 if is_ending else 0)
            return why
        except ray.exceptions.GetTimeoutError:
            return None
        except ray.exceptions.RayError as error:
            code = 1 if isinstance(error, ray.exceptions.OutOfMemoryError) else None
            return f"Ray ended its actor: {' '.join(str(error).split())}", code
        finally:
            ray.kill(actor)

    def obstacle(self) -> str:
        """What Ray has to give."""
        free, wanted = ray.available_resources().get("CPU", 0), self._busy.values()
        return (
            f"Ray has {free:g} free CPUs, and each actor needs {max(p.cores for p, *_ in wanted)}"
        )

    def close(self) -> None:
        """Ends the actors, and leaves the cluster unless the program had joined it itself."""
        if ray.is_initialized():
            for executor in list(self._busy):
                self.stop(executor, True)
            if self._has_connected:
                ray.shutdown()


def _places(executors: int | None, cores: int | None) -> list[_Place]:
    """By default, all of each node."""
    places = []
    for node in filter(lambda node: node["Alive"], ray.nodes()):
        if (cpus := int(node["Resources"].get("CPU", 0))) >= (cores or 1):
            share = (cores or cpus) / cpus
            memory = int(node["Resources"].get("memory", 0) * share * 0.7) or None
            places.append(_Place(node["NodeID"], cores or cpus, memory))
    if not places:
        raise ValueError(f"no node of the Ray cluster has {cores or 1} CPUs for an executor")
    if executors is not None and cores is not None:
        return [places[0]._replace(node=None)] * executors
    return places[:executors]
