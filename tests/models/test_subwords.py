"""Remembered subwords against the tokenizer's own."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.models import catalog
from newsprism.models.profiler.model import Profiler
from tests.fiction import tiny_profiler

TEXTS = st.text(
    st.sampled_from("the Fry  ,.'\t\n\x1c\xa0\u3000\u0301\u00a8ﬁ渡轮。▁😀"), max_size=60
)


@pytest.fixture(scope="module", params=["borrowed", "learned"])
def model(request):
    if request.param == "learned":
        return tiny_profiler()[0]
    return Profiler.load(catalog.locate("profiler", "fast")[0])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(TEXTS, max_size=4))
def test_remembered_subwords_equal_the_tokenizers(model, texts):
    assert model.subwords(texts) == [model.tokenizer.encode(text).ids for text in texts]
