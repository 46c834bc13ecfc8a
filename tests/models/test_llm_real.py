"""The `llm` writer on a real, small model: behind `transformers serve`, and in this process."""

import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest
import torch
from huggingface_hub import try_to_load_from_cache

from newsprism import Analyzer
from newsprism.models.commenter.writers.llm import endpoint, local
from newsprism.models.commenter.writers.llm.chat import Messages, Rejection
from newsprism.models.commenter.writers.llm.endpoint import Endpoint
from newsprism.models.commenter.writers.llm.local import LocalChat
from newsprism.models.errors import UsageError
from tests.backbones import write_backbone
from tests.fiction import news
from tests.servers import free_port

QUESTION = Messages("Answer in one word.", "Grass is green.", "What colour is grass?")


@pytest.fixture(scope="module")
def model():
    found = try_to_load_from_cache("HuggingFaceTB/SmolLM2-360M-Instruct", "config.json")
    if not isinstance(found, str):
        pytest.skip("needs the backbone: run `make backbone`")
    return found.removesuffix("/config.json")


@pytest.fixture(scope="module")
def url(model):
    port = free_port()
    command = ["-m", "transformers.cli.transformers", "serve", model, "--port", str(port)]
    command += ["--host", "127.0.0.1", "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([sys.executable, *command]) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_real_server_answers_and_its_tokens_are_counted(model, url, monkeypatch):
    monkeypatch.setattr(endpoint, "ANSWER_TOKENS", 24)
    analyzer = Analyzer(llm_url=url, llm_model=model, comments=1, allow_sensitive=True)
    assert "green" in Endpoint(analyzer.settings).ask([QUESTION])[0].lower()
    (result,) = analyzer.analyze([news(None)])
    usage = analyzer.take_usage()
    assert usage["input_tokens"] > 200 * usage["llm_calls"] > 0 and usage["output_tokens"]
    assert result.withheld in (None, "no_good_candidate") and not result.warnings


def test_a_batch_that_shares_its_article_answers_as_each_prompt_alone(model, monkeypatch):
    monkeypatch.setattr(local, "TEMPERATURE", 1e-4)
    monkeypatch.setattr(local, "ANSWER_TOKENS", 24)
    chat = LocalChat(model, torch.device("cpu"))
    other = Messages(QUESTION.system, QUESTION.article, "Now tell me, is grass blue, yes or no?")
    together = chat.ask([QUESTION, other])
    assert "green" in together[0].lower()
    assert together == chat.ask([QUESTION]) + chat.ask([other])
    assert isinstance(chat.ask([Messages("", "ferry " * 9000, "")])[0], Rejection)


def test_with_no_url_the_model_runs_in_this_process(model, monkeypatch):
    monkeypatch.setattr(local, "ANSWER_TOKENS", 16)
    analyzer = Analyzer(llm_model=model, comments=1, allow_sensitive=True)
    (result,) = analyzer.analyze([news(None)])
    assert result.models["commenter"].startswith("llm:") and analyzer.take_usage()["output_tokens"]


def test_a_model_that_cannot_chat_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no chat template"):
        Analyzer(llm_model=write_backbone(tmp_path)).load()
