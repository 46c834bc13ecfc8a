"""Settings for the processes that Newsprism owns: workers and replicas."""

import gc
import os


def use_threads(count: int) -> None:
    """Call this before the first model loads. The tokenizers would start a thread for each core."""
    import torch

    os.environ["RAYON_NUM_THREADS"] = str(count)
    os.environ["TOKENIZERS_PARALLELISM"] = str(count > 1).lower()
    torch.set_num_threads(count)


def settle() -> None:
    """Once loaded: keep the garbage collector from walking torch's and Ray's objects again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)
