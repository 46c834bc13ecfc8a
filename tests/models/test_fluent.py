"""The `fluent` commenter, on small random language models in folders."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
import transformers
from safetensors.torch import load_file
from torch.testing import assert_close

from benchmarks.plain import plain_commenter
from newsprism import Analyzer
from newsprism.cli.main import main
from newsprism.models import catalog
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.fluent.branches import Branches, Tokens
from newsprism.models.fluent.config import FluentConfig
from newsprism.models.fluent.model import Fluent
from newsprism.models.fluent.prompt import pack
from newsprism.models.layers import length_mask
from newsprism.ray_jobs.training.card import model_card
from newsprism.ray_jobs.training.plan import make_plan
from tests.backbones import BAD, GOOD, write_backbone
from tests.fiction import (
    COMMENTS,
    STEADY_COMMENTER,
    THINGS,
    commented_rows,
    fit,
    mean_loss,
    news,
    write_rows,
)

CPU = torch.device("cpu")
GREEDY = {"top_k": 1, "shortlist": None, "max_tokens": 12}
FAMILIES = ["Llama", "Qwen2"]


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    return {family: write_backbone(tmp_path_factory.mktemp(family), family) for family in FAMILIES}


def tiny_fluent(backbone, rows):
    config = FluentConfig(
        lang="en",
        backbone={"name": backbone},
        topics_from=STEADY_COMMENTER,
        screening="rules",
        dropout=0,
        decoding=GREEDY,
    )
    read = Fluent.row_reader(config, "fast")
    examples = [example for row in rows for example in read(row)]
    return Fluent.create(config, examples), examples


def judged_rows(count):
    rows = zip(commented_rows(count), THINGS, strict=False)
    return [{**row, "accepted": [GOOD.format(t)], "rejected": [BAD.format(t)]} for row, t in rows]


@pytest.fixture(scope="module")
def trained(backbones, tmp_path_factory):
    """By family, a model folder and the examples that it learned."""
    torch.set_num_threads(1)
    found = {}
    for family, backbone in backbones.items():
        torch.manual_seed(0)
        model, examples = tiny_fluent(backbone, commented_rows(4))
        folder = tmp_path_factory.mktemp("fluent")
        fit(model, examples, 40).save(folder, "mine")
        found[family] = folder, examples
    return found


@pytest.fixture(scope="module")
def profiled():
    return Analyzer(tasks=["profile"]).analyze(commented_rows(4))


def outline(drafted):
    return [[(d.text, d.topic, d.focus, d.evidence) for d in own.drafts] for own in drafted]


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_each_branch_equals_the_stock_forward_pass_on_its_trunk_and_itself(backbones, family):
    language = tiny_fluent(backbones[family], [])[0].language
    stock = transformers.AutoModel.from_pretrained(backbones[family]).eval()
    prompts, owners, lengths = (
        [[0, 9, 8, 7, 6], [0, 5]],
        torch.tensor([0, 0, 1, 1, 1]),
        [3, 1, 2, 4, 1],
    )
    steps, further = torch.randn(5, 4, 32), torch.randn(5, 32)
    tokens, places = pack(language, prompts, owners, steps, length_mask(torch.tensor(lengths), 4))
    branches = Branches(language.model.base_model, 2, 16, CPU)
    states = branches.extend(tokens)[places].split(lengths)
    ends = torch.tensor([len(prompts[o]) + n for o, n in zip(owners, lengths, strict=True)])
    later = branches.extend(Tokens(further, owners, torch.arange(5), ends))
    for at, (owner, length) in enumerate(zip(owners, lengths, strict=True)):
        whole = torch.cat([language.inputs[prompts[owner]], steps[at, :length], further[at, None]])
        expected = stock(inputs_embeds=whole[None]).last_hidden_state[0, -length - 1 :]
        assert_close(torch.cat([states[at], later[at, None]]), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_a_merged_adapter_equals_its_hooks(trained, family):
    hooked, merged, packed = (Fluent.load(trained[family][0]) for _ in range(3))
    merged.network.adapter.merge_into(merged.language.layers)

    def logits(model):
        model.language.model.set_attn_implementation("sdpa")
        return model.language.model(torch.arange(20)[None]).logits

    before = logits(hooked)
    with hooked.network.adapter.applied(hooked.language.layers):
        adapted = logits(hooked)
    assert_close(logits(merged), adapted, atol=1e-3, rtol=1e-3)
    # For prediction the merged weights are also rounded to half precision.
    assert_close(logits(packed.for_prediction()), adapted, atol=0.05, rtol=0)
    assert not adapted.allclose(before, atol=0.1) and logits(hooked).equal(before)


@pytest.mark.parametrize("family", FAMILIES)
@torch.inference_mode()
def test_greedy_drafts_equal_those_of_transformers_generate(trained, profiled, family):
    model = Fluent.load(trained[family][0]).for_prediction()
    ours = outline(model.draft(profiled, slots=4, seed=3))
    assert all(ours) and ours == outline(plain_commenter(model).draft(profiled, 4, 3))


@torch.inference_mode()
def test_sampled_drafts_depend_on_the_seed_and_not_on_batch_neighbours(trained, profiled):
    model = Fluent.load(trained["Llama"][0]).for_prediction()
    changes = {"top_k": 10, "temperature": 2.0, "shortlist": 12}
    decoding = model.config.decoding.model_copy(update=changes)
    model.config = model.config.model_copy(update={"decoding": decoding})
    together = model.draft(profiled, 8, seed=0)
    for result, drafted in zip(profiled, together, strict=True):
        (alone,) = model.draft([result], 8, seed=0)
        expected = [replace(d, score=pytest.approx(d.score, abs=1e-4)) for d in alone.drafts]
        assert drafted.drafts and drafted.drafts == expected
    assert outline(model.draft(profiled, 8, seed=1)) != outline(together)


@pytest.mark.parametrize("field", ["comments", "model_comments", "accepted", "rejected"])
def test_every_trainable_weight_gets_a_gradient_and_the_topics_none(backbones, field):
    rows = commented_rows(3)
    for row in rows:
        row[field] = row.pop("comments")
    model, examples = tiny_fluent(backbones["Llama"], rows)
    mean_loss(model.train(), examples).backward()
    frozen = {name for name, p in model.named_parameters() if not p.requires_grad}
    assert frozen == {f"network.topics.{n}" for n, _ in model.topic_model.named_parameters()}
    for name, parameter in model.named_parameters():
        assert parameter.grad is None if name in frozen else parameter.grad.isfinite().all(), name
    assert all(parameter.grad is None for parameter in model.language.model.parameters())


def test_it_learns_its_comments_and_saves_none_of_the_backbone(trained):
    folder, examples = trained["Llama"]
    model = Fluent.load(folder)
    assert model.metrics(model.tally(examples))["perplexity"] < 3
    assert {p.name for p in folder.iterdir()} == {
        "config.json",
        "model.safetensors",
        "vocabulary.json",
    }
    parts = {name.partition(".")[0] for name in load_file(folder / "model.safetensors")}
    steering = {"topics", "topic_cue", "reader", "roles", "places", "saliency", "selector"}
    assert parts == {"adapter", "critic", "token_counts", *steering}
    (result,) = Analyzer(commenter=folder, allow_sensitive=True).analyze(commented_rows(3)[2:])
    assert result.comments
    assert {c.text for c in result.comments} <= {text.format("library") for text in COMMENTS}
    for comment in result.comments:
        assert comment.topic_words and comment.machine_generated
        assert {result.sentences[at].role for at in comment.evidence} - {"none"}


def test_the_critic_learns_to_rank_accepted_above_rejected_drafts(backbones):
    model, examples = tiny_fluent(backbones["Llama"], judged_rows(4))
    fit(model, examples, 30)
    thread = next(example for example in examples if True in example.verdicts)

    def chance(text):
        """The critic's loss on an accepted draft is minus the log of its score."""
        alone = replace(thread, comments=[text], focus=thread.focus[:1], verdicts=[True])
        return (-model([alone])["critic"].total).exp().item()

    assert chance(GOOD.format("ferry")) > 0.8 > 0.2 > chance(BAD.format("ferry"))


def test_steering_only_learns_saliency_and_leaves_the_writer_as_it_was(trained, tmp_path):
    folder, examples = trained["Llama"]
    data = [write_rows(tmp_path / "rows.jsonl", commented_rows(1))]
    only = {"model": {"steering_only": True}}
    model = make_plan("commenter", data, recipe="fluent", init=str(folder), overrides=only).init
    examples = [replace(e, responses=[0] * (len(e.sentences) - 1) + [3]) for e in examples]
    before = model.metrics(model.tally(examples))["saliency_loss"]
    fit(model, examples, 20).save(tmp_path / "steered", "mine")
    assert model.metrics(model.tally(examples))["saliency_loss"] < before / 2
    old, new = (load_file(f / "model.safetensors") for f in (folder, tmp_path / "steered"))
    changed = {name.partition(".")[0] for name in old if not old[name].equal(new[name])}
    assert changed == {"reader", "roles", "places", "saliency", "selector"}
    again = make_plan("commenter", data, recipe="fluent", init=str(tmp_path / "steered")).init
    assert all(parameter.requires_grad for parameter in again.network.adapter.parameters())


def test_the_bundled_model_writes_different_comments_about_its_article():
    try:
        Analyzer().load("comment")
    except UsageError:
        pytest.skip("needs the backbone: run `make backbone`")
    article = news(None)
    (result,) = Analyzer().analyze([article])
    assert result.models["commenter"].startswith("fluent@")
    assert len({comment.text for comment in result.comments}) == len(result.comments) > 1
    for comment in result.comments:
        assert comment.evidence and comment.topic_words and comment.machine_generated
        assert all(result.sentences[at].role != "none" for at in comment.evidence)


def test_its_card_names_its_backbone_and_its_topics(trained, backbones, tmp_path):
    data = [write_rows(tmp_path / "rows.jsonl", commented_rows(1))]
    plan = make_plan("commenter", data, recipe="fluent", init=str(trained["Llama"][0]))
    card = model_card(plan, plan.config.model_dump(), (1, 1), {}, None)
    assert all(part in card for part in [backbones["Llama"], "only an adapter", STEADY_COMMENTER])


def with_backbone(folder, copy, name):
    shutil.copytree(folder, copy)
    config = json.loads((copy / "config.json").read_text())
    config["model"]["backbone"]["name"] = str(name)
    (copy / "config.json").write_text(json.dumps(config))
    return str(copy)


@pytest.fixture
def orphan(trained, tmp_path):
    """A model folder whose backbone is gone."""
    (tmp_path / "gone").mkdir()
    return with_backbone(trained["Llama"][0], tmp_path / "orphan", tmp_path / "gone")


def test_chinese_goes_to_fast_and_needs_no_backbone(orphan):
    (result,) = Analyzer(commenter=orphan).analyze([news(None, "zh")])
    assert [result] == Analyzer(commenter="fast").analyze([news(None, "zh")])
    assert result.models["commenter"] == Analyzer(commenter="fast").models["commenter"]
    with pytest.raises(UsageError, match="could not load the pretrained model"):
        Analyzer(commenter=orphan).analyze([news(None)])


def test_another_backbone_than_the_adapted_one_is_refused(trained, backbones, tmp_path):
    other = shutil.copytree(backbones["Llama"], tmp_path / "other")
    transformers.AutoModelForCausalLM.from_pretrained(other, num_hidden_layers=1).save_pretrained(
        other
    )
    folder = with_backbone(trained["Llama"][0], tmp_path / "copy", other)
    with pytest.raises(UsageError, match="not the model that was adapted"):
        Analyzer(commenter=folder).load()


@pytest.mark.parametrize(
    "command",
    [
        "analyze a.jsonl",
        "score a.jsonl --output out",
        "score a.jsonl --output out --dry-run",
        "serve --no-keys",
        "eval commenter --data a.jsonl",
    ],
)
def test_without_the_backbone_a_command_stops_and_names_the_remedy(
    orphan, command, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "a.jsonl", [news(None, "zh")] * 40 + [news(None)])
    for module in ("ray_jobs.score.capacity", "serve_deploy.local"):
        monkeypatch.setattr(f"newsprism.{module}.connect", Mock(side_effect=AssertionError))
    monkeypatch.setattr(sys, "argv", ["newsprism", *command.split(), "--commenter", orphan])
    with pytest.raises(SystemExit) as stopped:
        main()
    out, err = capfd.readouterr()
    assert (stopped.value.code, out) == (2, "")
    assert "--commenter fast" in err and not (tmp_path / "out").exists()


def test_without_the_backbone_the_demo_says_so_and_uses_fast(orphan, monkeypatch, capfd):
    bundled, score = catalog.bundled_models, Mock(return_value=Mock(rejected=0, exit_code=0))
    fluent = {"fluent": Path(orphan)}
    monkeypatch.setattr(catalog, "bundled_models", lambda kind: bundled(kind) | fluent)
    monkeypatch.setattr("newsprism.score", score)
    monkeypatch.setattr("newsprism.read_results", lambda _: [])
    monkeypatch.setattr(sys, "argv", ["newsprism", "demo"])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert (stopped.value.code, score.call_args.kwargs["commenter"]) == (0, "fast")
    err = capfd.readouterr().err
    assert "this demo uses `fast`" in err and "article.txt --commenter fast" in err


def test_an_overflowing_backbone_is_an_error_and_not_an_article_without_comments(trained, profiled):
    model = Fluent.load(trained["Llama"][0]).for_prediction()
    with torch.inference_mode():
        model.language.model.base_model.norm.weight.fill_(torch.inf)
        with pytest.raises(NewsprismError, match="overflowed"):
            model.draft(profiled, 4, 0)
