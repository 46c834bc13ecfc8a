from functools import partial

import pytest

from tests.readers import saving


@pytest.fixture
def items(tmp_path):
    """items(name, content, **flags) saves a file and reads it."""
    return partial(saving.items_of, tmp_path)


@pytest.fixture
def rows(items):
    """Like `items`, in the short form of `saving.outcome`."""
    return lambda *file, **flags: saving.outcome(items(*file, **flags))
