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

from benchmarks.plain import PlainFluent, merge_adapter
from newsprism import Analyzer
from newsprism.cli.main import main
from newsprism.models import catalog
from newsprism.models.commenter.drafts import Order
from newsprism.models.commenter.planner.plan import Brief
from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.planner.topics import list_topics
from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.branches import Branches
from newsprism.models.commenter.writers.fluent.calibration import fit_threshold, tally_scores
from newsprism.models.commenter.writers.fluent.config import CausalBackbone, Choice, FluentConfig
from newsprism.models.commenter.writers.fluent.loss import read_comments
from newsprism.models.commenter.writers.fluent.model import Fluent, scores
from newsprism.models.commenter.writers.fluent.writer import FluentWriter
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.settings import Settings
from newsprism.models.text.script import in_script, is_traditional
from newsprism.runtime.training.card import model_card
from newsprism.runtime.training.plan import make_plan
from tests.backbones import BAD, GOOD, write_backbone
from tests.fiction import (
    COMMENTS,
    THINGS,
    commented_rows,
    fit,
    mean_loss,
    news,
    write_rows,
)

CPU = torch.device("cpu")
GREEDY = {"top_k": 1, "max_tokens": 12}
FAMILIES = ["Llama", "Qwen2", "Granite"]
TOPICS = list_topics(Settings(), "en")


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    return {family: write_backbone(tmp_path_factory.mktemp(family), family) for family in FAMILIES}


def tiny_fluent(backbone, rows):
    config = FluentConfig(
        lang="en",
        backbone={"name": backbone},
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
        fit(model, examples, 60).save(folder, "mine")
        found[family] = folder, examples
    return found


@pytest.fixture(scope="module")
def stories():
    return list(map(Story.of, Analyzer(tasks=["profile"]).analyze(commented_rows(4))))


def orders(stories, seed=0):
    return [
        Order(story, [Brief(at, n, 1, seed + n) for n, at in enumerate(story.answerable[:3])])
        for story in stories
    ]


def writer(folder, kind=FluentWriter, **decoding):
    model = Fluent.load(folder)
    changed = model.config.decoding.model_copy(update=decoding)
    model.config = model.config.model_copy(update={"decoding": changed})
    return kind(model, TOPICS)


def texts(drafted):
    """A draft with a cut character counts as none."""
    return [[draft.text.lower() * ("\ufffd" not in draft.text) for draft in own] for own in drafted]


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_each_branch_gets_the_stock_models_logits_on_its_trunk_and_itself(backbones, family):
    language = LanguageModel(CausalBackbone(name=backbones[family]), CPU)
    stock = transformers.AutoModelForCausalLM.from_pretrained(backbones[family]).eval()
    tree, ids = Branches(language.model.base_model, 2, 4, CPU), torch.tensor
    tree.extend(language.embed(ids([0, 9, 8, 7, 0, 5])), ids([0, 0, 0, 0, 1, 1]))
    tree.fork(ids([0, 0, 1]), 6)
    tree.extend(language.embed(ids([11, 12, 13, 14])), ids([0, 1, 1, 2]))
    tree.extend(language.embed(ids([20, 21, 22, 23])), ids([0, 0, 1, 2]), ids([0, 1, 2, 3]))
    states = tree.extend(language.embed(ids([30, 31, 33])), ids([0, 0, 2]), ids([0, 1, 3]))
    wholes = [[0, 9, 8, 7, 11, 20, 30], [0, 9, 8, 7, 11, 21, 31], [0, 5, 14, 23, 33]]
    expected = torch.stack([stock(ids([whole])).logits[0, -1] for whole in wholes])
    assert_close(language.log_chances(states[0]), expected.log_softmax(1), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("GPT2", {}),
        ("Mistral", {"sliding_window": 8}),
        ("Gemma2", {"final_logit_softcapping": 1.0}),
    ],
)
def test_a_backbone_that_would_be_misread_is_refused(tmp_path, family, settings):
    backbone = CausalBackbone(name=write_backbone(tmp_path, family, **settings))
    with pytest.raises(UsageError, match="cannot be a backbone"):
        LanguageModel(backbone, CPU)


def test_a_prompt_opens_with_a_start_token_only_if_its_tokenizer_adds_one(backbones):
    backbone = CausalBackbone(name=backbones["Llama"])
    language = LanguageModel(backbone, CPU)
    assert language.opening + language.encode(["Ferry"])[0] == language.tokenizer("Ferry").input_ids
    forced = LanguageModel(backbone.model_copy(update={"forced_start": True}), CPU)
    assert (language.opening, forced.opening) == (
        [],
        [language.tokenizer.bos_token_id or language.end],
    )


def test_a_model_has_the_languages_of_its_data_and_keeps_them(backbones, tmp_path):
    english, chinese = commented_rows(1), [news(None, "zh") | {"comments": ["票价不该再涨了。"]}]
    config = FluentConfig(backbone={"name": backbones["Llama"]}, screening="rules")
    read = Fluent.row_reader(config, "fast")
    made = [Fluent.create(config, read(english[0]) * n + read(chinese[0])) for n in (20, 1)]
    assert [model.config.lang for model in made] == ["en", None]
    made[1].save(tmp_path / "both", "both")

    results = Analyzer(commenter=tmp_path / "both").analyze(english + chinese)
    assert [result.models["commenter"][:5] for result in results] == ["both@"] * 2
    data, asked = [write_rows(tmp_path / "a.jsonl", english + chinese)], {"model": {"lang": "en"}}
    plan = make_plan("commenter", data, recipe="fluent", init=tmp_path / "both", overrides=asked)
    assert plan.init.config.lang is None and not Fluent.row_reader(plan.config, "fast")(chinese[0])


def test_a_special_tokens_name_in_an_article_stays_text(backbones):
    language = LanguageModel(CausalBackbone(name=backbones["Llama"]), CPU)
    assert language.end not in language.encode(["It said <|endoftext|> twice."])[0]


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_a_merged_adapter_equals_its_hooks(trained, family):
    hooked, merged, packed = (Fluent.load(trained[family][0]) for _ in range(3))
    merge_adapter(merged.network.adapter, merged.language.layers)

    def logits(model):
        model.language.model.set_attn_implementation("sdpa")
        return model.language.model(torch.arange(20)[None]).logits

    before = logits(hooked)
    with hooked.network.adapter.applied(hooked.language.layers):
        adapted = logits(hooked)
    assert_close(logits(merged), adapted, atol=1e-3, rtol=1e-3)
    # For prediction the merged weights are also rounded to int8.
    assert (logits(packed.for_prediction()) - adapted).norm() < 0.1 * (before - adapted).norm()
    assert not adapted.allclose(before, atol=0.1) and logits(hooked).equal(before)


@pytest.mark.parametrize("family", FAMILIES)
@torch.inference_mode()
def test_greedy_drafts_equal_those_of_transformers_generate(trained, stories, family, monkeypatch):
    # int8 may break a near tie the other way.
    monkeypatch.setattr("torch.backends.mkldnn.is_available", lambda: False)
    ours, plain = (writer(trained[family][0], kind) for kind in (FluentWriter, PlainFluent))
    drafted = texts(ours.draft(orders(stories)))
    assert any(map(any, drafted)) and drafted == texts(plain.draft(orders(stories)))


@torch.inference_mode()
def test_sampled_drafts_depend_on_the_seed_and_not_on_batch_neighbours(trained, stories):
    own = writer(trained["Llama"][0], top_k=10, temperature=2.0)
    together = own.draft(orders(stories))
    for order, drafts in zip(orders(stories), together, strict=True):
        (alone,) = own.draft([order])
        assert drafts == [replace(d, score=pytest.approx(d.score, abs=1e-4)) for d in alone]
    assert texts(own.draft(orders(stories, 7))) != texts(together)


@pytest.mark.parametrize("field", ["comments", "model_comments", "accepted", "rejected"])
def test_every_trainable_weight_gets_a_gradient_and_the_backbone_none(backbones, field):
    rows = commented_rows(3)
    for row in rows:
        row[field] = row.pop("comments")
    model, examples = tiny_fluent(backbones["Llama"], rows)
    mean_loss(model.train(), examples).backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert all(parameter.grad is None for parameter in model.language.model.parameters())


@pytest.mark.parametrize(
    ("quicker", "likeness"), [({"int8_training": True}, 0.8), ({"prompt_gradients": False}, 0.5)]
)
def test_a_quicker_way_to_train_keeps_the_loss_and_the_gradients_direction(
    trained, quicker, likeness
):
    folder, found = trained["Granite"][0], []
    examples = tiny_fluent(Fluent.load(folder).config.backbone.name, judged_rows(6)[4:])[1]
    for changes in {}, quicker:
        model = Fluent.load(folder)
        model.config = model.config.model_copy(update=changes)
        (loss := mean_loss(model, examples)).backward()
        found += [loss, torch.cat([p.grad.flatten() for p in model.network.adapter.parameters()])]
    assert_close(found[2], found[0], rtol=0.02, atol=0)
    assert torch.cosine_similarity(found[1], found[3], 0) > likeness


def test_it_learns_its_comments_and_saves_none_of_the_backbone(trained):
    folder, examples = trained["Llama"]
    model = Fluent.load(folder)
    assert model.metrics(model.tally(examples))["perplexity"] < 3
    assert {p.name for p in folder.iterdir()} == {"config.json", "model.safetensors"}
    parts = {name.partition(".")[0] for name in load_file(folder / "model.safetensors")}
    assert parts == {"adapter", "centring", "critic", "signs", "topic_cues"}
    (result,) = Analyzer(commenter=folder, allow_sensitive=True).analyze(commented_rows(3)[2:])
    assert {c.text for c in result.comments} & {text.format("library") for text in COMMENTS}
    for comment in result.comments:
        assert comment.topic_name and comment.machine_generated
        assert {result.sentences[at].role for at in comment.evidence} - {"none"}


def test_a_folder_of_format_1_still_writes_its_comments_and_trains_on(backbones, tmp_path):
    old = Path(__file__).parent / "format-1" / "fluent"
    folder = with_backbone(old, tmp_path / "old", backbones["Llama"])
    (result,) = Analyzer(commenter=folder, allow_sensitive=True).analyze(commented_rows(2)[1:])
    assert {c.text for c in result.comments} & {text.format("bakery") for text in COMMENTS}
    data, slower = [write_rows(tmp_path / "a.jsonl", commented_rows(1))], {"dropout": 0.2}
    plan = make_plan("commenter", data, recipe="fluent", init=folder, overrides={"model": slower})
    assert plan.init.config.dropout == 0.2
    stored = load_file(old / "model.safetensors")["adapter.up.0"]
    assert plan.init.network.adapter.up[0].equal(stored.float())


def test_a_comment_is_learned_under_the_sentence_and_topic_that_it_names(backbones):
    row = news(None)
    named = {"text": "Who pays for this ferry now?", "topic_name": "risk", "evidence": [1]}
    (thread,) = tiny_fluent(backbones["Llama"], [row | {"comments": [named]}])[1]
    (result,) = Analyzer(tasks="profile").analyze([row])
    assert thread.briefs == [f"> {result.sentences[1].text}\nA reader's comment on risk:"]


def test_the_threshold_is_the_lowest_that_is_precise_enough_and_keeps_some():
    verdicts = [True, True, False, True, False, False, True]
    tally = tally_scores([0.9, 0.8, 0.7, 0.6, 0.2, 0.1, 0.1], verdicts, ["en"] * 6 + ["zh"])
    fitted = fit_threshold(tally, Choice(precision=0.75), "en")
    assert 0.2 < fitted["en_threshold"] <= 0.6 and fitted["en_accepted_of_kept"] == 0.75
    assert fitted["en_critic_auc"] == pytest.approx(8 / 9)
    assert fit_threshold(tally, Choice(precision=1, least_kept=0.5), "en")["en_kept"] == 0.5
    assert not fit_threshold(tally, Choice(), "zh")


def test_drafts_below_the_threshold_are_not_returned(trained, stories):
    own = writer(trained["Llama"][0], top_k=3, max_tokens=24, drafts_per_brief=16)
    own.model.calibrate({"zh_threshold": 1.0})
    assert all(own.write(orders(stories), 5, 0))
    own.model.calibrate({"en_threshold": 1.0})
    assert not any(own.write(orders(stories), 5, 0))


def test_the_critic_learns_to_rank_accepted_above_rejected_drafts(backbones):
    model, examples = tiny_fluent(backbones["Llama"], judged_rows(4))
    fit(model, examples, 30)
    thread = next(example for example in examples if True in example.verdicts)

    def chance(verdict):
        """The critic's loss on an accepted draft is minus the log of its score."""
        at = thread.verdicts.index(verdict)
        one = {
            name: [getattr(thread, name)[at]] for name in ("comments", "answered", "near", "signs")
        }
        return (-model([replace(thread, **one, verdicts=[True])])["critic"].total).exp().item()

    assert chance(True) > 0.8 > 0.2 > chance(False)


def test_the_critic_alone_reads_each_example_once_and_leaves_the_writer_as_it_was(
    trained, tmp_path, monkeypatch
):
    rows = judged_rows(4)
    for row in rows:
        row["rejected"].append({"text": "The plan could be worth a look.", "near": True})
    data = [write_rows(tmp_path / "a.jsonl", rows)]
    middle = {"model": {"backbone": {"critic_depth": 0.5}}}
    plan = make_plan("commenter", data, recipe="critic", init=trained["Llama"][0], overrides=middle)
    examples = [each for row in rows for each in Fluent.row_reader(plan.config, "fast")(row)]
    monkeypatch.setattr(f"{Fluent.__module__}.read_comments", read := Mock(wraps=read_comments))
    fit(plan.init, examples, 40).save(tmp_path / "new", "new")
    assert read.call_count == len(examples)

    old, new = Fluent.load(trained["Llama"][0]), Fluent.load(tmp_path / "new")
    assert_close(new.network.adapter.state_dict(), old.network.adapter.state_dict())
    thread = examples[0]
    given = dict(zip(thread.comments, scores(*new._loss([thread])[1:]), strict=True))
    near = given["The plan could be worth a look."]
    assert given[GOOD.format(THINGS[0])] > near > given[BAD.format(THINGS[0])]
    assert not Fluent.row_reader(plan.config, "fast")(commented_rows(1)[0])
    with pytest.raises(UsageError, match="is not one"):
        make_plan("commenter", data, recipe="critic", init="fast")
    later = make_plan("commenter", data, init=tmp_path / "new").init
    assert all(weight.requires_grad for weight in later.parameters())


def test_the_bundled_model_writes_different_comments_about_its_article():
    try:
        (analyzer := Analyzer(comments=3)).load("comment")
    except UsageError:
        pytest.skip("needs the backbone: run `make backbone`")
    chinese = news(None, "zh")
    chinese |= {name: in_script(chinese[name], True) for name in ("title", "body")}
    result, traditional = analyzer.analyze([news(None), chinese])
    assert result.models["commenter"].startswith("fluent@") and result.models == traditional.models
    assert is_traditional("".join(comment.text for comment in traditional.comments))
    assert len({comment.text for comment in result.comments}) == len(result.comments) > 1
    for comment in result.comments:
        assert comment.evidence and comment.topic_words and comment.machine_generated
        assert all(result.sentences[at].role != "none" for at in comment.evidence)


def test_its_card_names_its_backbone(trained, backbones, tmp_path):
    data = [write_rows(tmp_path / "rows.jsonl", commented_rows(1))]
    plan = make_plan("commenter", data, recipe="fluent", init=str(trained["Llama"][0]))
    card = model_card(plan, plan.config.model_dump(), (1, 1), {}, None)
    assert all(part in card for part in [backbones["Llama"], "only an adapter"])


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
    for module in ("ray_jobs.score.opening", "serve_deploy.local"):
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


def test_an_overflowing_backbone_is_an_error_and_not_an_article_without_comments(trained, stories):
    own = writer(trained["Llama"][0])
    with torch.inference_mode():
        own.model.language.model.base_model.norm.weight.fill_(torch.inf)
        with pytest.raises(NewsprismError, match="overflowed"):
            own.draft(orders(stories))
