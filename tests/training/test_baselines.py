"""The commenter paper's other baselines, at a tiny size."""

import pytest
import torch

from benchmarks.comment_baselines import BASELINES, measure
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.runtime.training.recipe import load_recipe
from tests.fiction import commented_rows, fit, mean_loss, write_rows


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_trains_every_weight_and_learns_its_readers_comments(name, tmp_path):
    torch.manual_seed(0)
    (model_type, settings), rows = BASELINES[name], commented_rows(8)
    recipe = load_recipe("commenter", "tiny", {"model": {"lang": "en", **settings}})
    config = FastConfig(**recipe.model)
    read = model_type.row_reader(config, "fast")
    examples = [example for row in rows for example in read(row)]
    model = model_type.create(config, examples)
    mean_loss(model, examples).backward()
    assert all(weight.grad is not None for weight in model.parameters())

    before = model.metrics(model.tally(examples))["perplexity"]
    assert model.metrics(fit(model, examples, 50).tally(examples))["perplexity"] < before / 3
    model.save(tmp_path / name, name)
    data = write_rows(tmp_path / "rows.jsonl", rows)
    assert measure(name, tmp_path / name, data, None)["rouge_l"] > 0.5
