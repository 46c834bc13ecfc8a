"""Runs the tasks on a Ray Data actor pool, and watches that it moves."""

import faulthandler
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ray
import ray.data

from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score.ledger import History, Ledger, Row
from newsprism.ray_jobs.score.progress import Progress
from newsprism.ray_jobs.score.quiet import quiet_ray, without_false_alarm
from newsprism.ray_jobs.score.tasks import Task
from newsprism.ray_jobs.score.worker import MAX_OTHER_DEATHS, Assignment, ModelBroken, Worker
from newsprism.runtime.cluster import beside_driver
from newsprism.runtime.table.problems import Problem
from newsprism.runtime.terminal import duration

_POLL_SECONDS = 0.5


class _Witness:
    """A worker's line to the ledger. It also ends the process if the model hangs."""

    def __init__(self, ledger: Any, hang_seconds: float) -> None:
        self._ledger, self._hang_seconds = ledger, hang_seconds
        self._timer: threading.Timer | None = None

    def open(self, task: int, saved: int) -> History:
        return ray.get(self._ledger.open.remote(task, saved))

    def enter(self, task: int, rows: list[Row]) -> None:
        ray.get(self._ledger.enter.remote(task, rows))
        self._timer = threading.Timer(self._hang_seconds, self._give_up, [task])
        self._timer.start()
        # This one needs no interpreter lock, so it also ends a hang in code that holds it.
        faulthandler.dump_traceback_later(self._hang_seconds + 30, exit=True, file=2)

    def leave(self, task: int, scored: int) -> None:
        if self._timer:
            self._timer.cancel()
        faulthandler.cancel_dump_traceback_later()
        ray.get(self._ledger.leave.remote(task, scored))

    def _give_up(self, task: int) -> None:
        ray.get(self._ledger.overdue.remote(task))
        os._exit(1)


class ScoringWorker:
    """The pool's actor. Errors go back as values, which keeps their types and messages."""

    def __init__(self, assignment: Assignment, ledger: Any) -> None:
        self._worker = Worker(assignment, _Witness(ledger, assignment.limits.hang_seconds))

    def __call__(self, batch: Any) -> dict[str, list[bytes]]:
        task = pickle.loads(batch["task"][0].as_py())
        outcome: list[Problem] | NewsprismError
        try:
            outcome = self._worker.run(task)
        except ModelBroken:
            os._exit(1)  # Ray starts a fresh process, and the ledger notes the rows
        except NewsprismError as error:
            outcome = error
        return {"outcome": [pickle.dumps((task.index, outcome))]}


@dataclass(frozen=True)
class RayPool:
    """Up to `size` workers on the connected Ray, with `gpus` each."""

    size: int
    gpus: float

    def run(
        self,
        tasks: Sequence[Task],
        assignment: Assignment,
        progress: Progress,
        check: Callable[[], None],
    ) -> list[Problem]:
        return _run(tasks, assignment, min(self.size, len(tasks)), self.gpus, progress, check)

    def call(self, function: Callable[[], float], timeout: float) -> float:
        answer = ray.remote(num_cpus=1, num_gpus=self.gpus)(_call).remote(function)
        try:
            outcome = ray.get(answer, timeout=timeout)
        except ray.exceptions.RayError as error:
            ray.cancel(answer, force=True)
            raise NewsprismError(f"no worker could score the sample: {error}") from error
        if isinstance(outcome, NewsprismError):
            raise outcome
        return outcome


def _call(function: Callable[[], float]) -> float | NewsprismError:
    try:
        return function()
    except NewsprismError as error:
        return error


def _run(
    tasks: Sequence[Task],
    assignment: Assignment,
    workers: int,
    gpus: float,
    progress: Progress,
    check: Callable[[], None],
) -> list[Problem]:
    options = {**beside_driver(), "max_restarts": -1, "max_task_retries": -1}
    ledger: Any = ray.remote(Ledger).options(**options).remote()
    try:
        with quiet_ray():
            ray.data.DataContext.get_current().max_consecutive_actor_init_deaths = MAX_OTHER_DEATHS
            items = [{"task": pickle.dumps(task)} for task in tasks]
            dataset = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
                ScoringWorker,
                fn_constructor_args=(assignment, ledger),
                batch_size=1,
                batch_format="pyarrow",
                compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
                num_cpus=1,
                num_gpus=gpus,
            )
            with _outcomes(dataset) as outcomes:
                stall_seconds = assignment.limits.stall_seconds
                return _watch(tasks, outcomes, ledger, progress, check, stall_seconds)
    finally:
        ray.kill(ledger)
        progress.clear()


def _watch(
    tasks: Sequence[Task],
    outcomes: queue.Queue[Any],
    ledger: Any,
    progress: Progress,
    check: Callable[[], None],
    stall_seconds: float,
) -> list[Problem]:
    problems: list[Problem] = []
    remaining = {task.index: task.size + 1 for task in tasks}
    total, done, heard = sum(remaining.values()), 0, time.monotonic()
    asked = ledger.pulse.remote()

    def listen(timeout: float) -> bool:
        nonlocal asked
        if not ray.wait([asked], timeout=timeout)[0]:
            return False
        pulse, asked = ray.get(asked), ledger.pulse.remote()
        if pulse.deaths:
            progress.say("A worker died. Its unsaved rows will be scored again.")
        progress.update(pulse, done / total)
        return pulse.calls > 0

    while remaining:
        try:
            index, outcome = outcomes.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            pass
        else:
            if isinstance(outcome, BaseException):
                raise outcome
            problems += outcome
            done += remaining.pop(index, 0)
        check()
        if listen(0):
            heard = time.monotonic()
        elif time.monotonic() - heard > stall_seconds:
            raise NewsprismError(
                f"no worker has been heard from for {duration(stall_seconds)}. `ray status` shows "
                "whether the cluster has room for one.\nRun the command again to resume."
            )
    for _ in range(2):  # the first answer predates the last rows
        listen(5)
    ray.wait([asked], timeout=5)  # Ray would report a call that outlives the ledger as a failure
    return problems


@contextmanager
def _outcomes(dataset: Any) -> Iterator[queue.Queue[Any]]:
    """Execute the dataset in a thread, so that the caller stays free to watch and to stop it."""
    outcomes: queue.Queue[Any] = queue.Queue()
    executors = []
    # Ray Data has no public way to stop a dataset that has yet to give its first block. If this
    # name goes, a run that is given up keeps its workers until they miss the ledger or Ray ends.
    create: Any = getattr(dataset, "_create_executor", None)

    def create_and_keep() -> Any:
        executors.append(create())
        return executors[-1]

    def consume() -> None:
        try:
            for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
                for outcome in batch["outcome"].to_pylist():
                    outcomes.put(pickle.loads(outcome))
            cause = "it ended early"
        except Exception as error:
            cause = (str(error).strip() or repr(error))[-1000:]
        outcomes.put((None, NewsprismError(f"the Ray job failed: {cause}")))

    if create:
        dataset._create_executor = create_and_keep
    consumer = threading.Thread(target=consume, name="scoring", daemon=True)
    try:
        with without_false_alarm():
            consumer.start()
            while create and consumer.is_alive() and not any(each.ident for each in executors):
                consumer.join(0.05)
        yield outcomes
    finally:
        for executor in executors:
            executor.shutdown(force=True)
        consumer.join(10)
