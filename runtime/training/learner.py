"""One worker's model, optimizer and moving average, and the step that DDP takes with them."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn

from newsprism.models.errors import NewsprismError
from newsprism.models.trainable import Trainable
from newsprism.runtime.training.recipe import Schedule

_WARM_UP = 0.03
_POOLED_BATCHES = 32


def total_over_workers(values: Sequence[float], device: torch.device) -> list[float]:
    totals = torch.tensor(values, dtype=torch.float64, device=device)
    if distributed.is_initialized():
        distributed.all_reduce(totals)
    return totals.tolist()


class Learner:
    def __init__(self, model: Trainable[Any], schedule: Schedule, device: torch.device) -> None:
        self.model = model.to(device).train()
        self.steps = 0
        self._schedule, self._device = schedule, device
        self._workers = distributed.get_world_size() if distributed.is_initialized() else 1
        self._parallel: nn.Module = model
        if self._workers > 1:
            self._parallel = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
        self._trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._average = {name: p.detach().clone() for name, p in self._trained.items()}
        self._optimizer = torch.optim.AdamW(
            self._trained.values(), weight_decay=schedule.weight_decay, fused=True
        )
        self._precision = _precision(schedule.precision, device)
        self._scaler = torch.GradScaler(device.type, enabled=self._precision == torch.float16)

    def batches(self, examples: Iterable[Any], generator: Random) -> Iterator[list[Any]]:
        """Batches of examples of like length, in random order."""
        size, stream = self._schedule.batch_size, iter(examples)
        while pool := list(islice(stream, size * _POOLED_BATCHES)):
            pool.sort(key=lambda e: self.model.length(e) * generator.uniform(0.8, 1.2))
            batches = [pool[start : start + size] for start in range(0, len(pool), size)]
            generator.shuffle(batches)
            yield from batches

    def skip(self, batches: Iterator[list[Any]], examples: float) -> None:
        """Pass over so many examples, counted over all workers. Every worker must call this."""
        while examples > 0:
            examples -= total_over_workers([len(next(batches, []))], self._device)[0] or examples

    def backward(self, examples: Sequence[Any], *, counted: bool = True) -> float:
        """Leave on every worker the gradient of the whole batch's loss, and return that loss.

        Every worker must call this. One whose data has run out passes any example, not `counted`.
        """
        self._optimizer.zero_grad()
        mixed = self._precision != torch.float32
        # A cached cast of a weight first used under no_grad can lose that weight's gradient.
        with torch.autocast(self._device.type, self._precision, mixed, cache_enabled=False):
            terms = list(self._parallel(examples).values())
        own = [(term.items * counted, term.total.item() * counted) for term in terms]
        totals = total_over_workers([value for pair in own for value in pair], self._device)
        factors = [t.weight / max(count, 1) for t, count in zip(terms, totals[::2], strict=True)]
        share = torch.stack([f * term.total for f, term in zip(factors, terms, strict=True)]).sum()
        # DDP averages over the workers, and the shares must add up instead.
        self._scaler.scale(share * self._workers * counted).backward()
        self._scaler.unscale_(self._optimizer)
        return sum(factor * total for factor, total in zip(factors, totals[1::2], strict=True))

    def update(self, progress: float) -> None:
        """Apply the gradient. `progress` is the share of the whole run that is done."""
        schedule, parameters = self._schedule, list(self._trained.values())
        rate = schedule.learning_rate
        if schedule.decay == "linear":
            rate *= min((progress + 0.001) / _WARM_UP, 1) * max(1 - progress, 0.02)
        self._optimizer.param_groups[0]["lr"] = rate
        if schedule.clip_value:
            nn.utils.clip_grad_value_(parameters, schedule.clip_value)
        norm = nn.utils.clip_grad_norm_(parameters, schedule.clip_norm or torch.inf, foreach=True)
        if not (norm.isfinite() or self._scaler.is_enabled()):
            raise NewsprismError("training diverged; lower training.learning_rate.")
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self.steps += 1
        decay = min(schedule.average, self.steps / (self.steps + 9))
        for name, average in self._average.items():
            average.lerp_(self._trained[name].detach(), 1 - decay)

    def snapshot(self) -> Trainable[Any]:
        """The model to validate and save: averaged, and rounded to half precision."""
        snapshot = copy.copy(self.model)
        snapshot._modules = {"network": copy.deepcopy(self.model.network)}
        rounded = {name: average.half() for name, average in self._average.items()}
        snapshot.load_state_dict(rounded, strict=False)
        return snapshot.eval()

    def save(self, path: Path) -> None:
        state = {"steps": torch.tensor(self.steps)}
        for name, parameter in self._trained.items():
            kept = {"weight": parameter.detach(), "average": self._average[name]}
            kept |= self._optimizer.state[parameter]
            state |= {f"{name}/{part}": value.cpu().clone() for part, value in kept.items()}
        save_file(state, path)

    @torch.no_grad()
    def restore(self, path: Path) -> None:
        state = load_file(path, device=str(self._device))
        self.steps = int(state.pop("steps"))
        parts: dict[str, dict[str, Tensor]] = {name: {} for name in self._trained}
        for key, value in state.items():
            name, _, part = key.partition("/")
            parts[name][part] = value.clone()
        for name, parameter in self._trained.items():
            parameter.copy_(parts[name].pop("weight"))
            self._average[name].copy_(parts[name].pop("average"))
            self._optimizer.state[parameter] = parts[name]


def _precision(name: str, device: torch.device) -> torch.dtype:
    if name == "auto" and device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16
    return torch.float32 if name == "auto" else getattr(torch, name)
