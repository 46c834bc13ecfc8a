"""Settings for the processes that Newsprism owns: commands, workers and replicas."""

import atexit
import gc
import os
import sys


def use_threads(count: int) -> None:
    """Call this before the first model loads. The tokenizers would start a thread for each core."""
    from threadpoolctl import threadpool_limits

    for library in ("OMP", "MKL", "OPENBLAS", "RAYON"):  # for those that are not loaded yet
        os.environ[f"{library}_NUM_THREADS"] = str(count)
    os.environ["TOKENIZERS_PARALLELISM"] = str(count > 1).lower()
    threadpool_limits(count, "blas")
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


def collect_seldom() -> None:
    """Imports make a million objects that stay. This spares walking them, now and at exit."""
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)


def settle() -> None:
    """Once loaded: keep the garbage collector from walking torch's and Ray's objects again."""
    gc.freeze()
    gc.set_threshold(20_000)
