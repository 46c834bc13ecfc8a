"""Simplified and Traditional Chinese."""

import pytest

from newsprism.models.text.script import in_script, is_traditional, simplified

SIMPLIFIED, TRADITIONAL = "台北的渡轮电池容量翻倍了。", "台北的渡輪電池容量翻倍了。"


def test_each_script_is_recognised_and_converted():
    assert is_traditional(TRADITIONAL) and not is_traditional(SIMPLIFIED)
    assert simplified(TRADITIONAL) == in_script(TRADITIONAL, False) == SIMPLIFIED
    assert (
        in_script(SIMPLIFIED, True) == in_script("台北的渡輪电池容量翻倍了。", True) == TRADITIONAL
    )


@pytest.mark.parametrize(
    "text", ["里長說，臺東的干擾不大。", "林堃說里長姓于。", "Café – open", ""]
)
def test_text_in_the_wanted_script_is_left_alone(text):
    assert in_script(text, True) == text
