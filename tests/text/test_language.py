import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.models.text.language import detect_language, normalize_language

TEXTS = {
    "en": [
        "The pool opened again on Sunday.",
        "Bakery wins prize",
        "FERRY FARES RISE 4 PERCENT",
        "Halden 2 Ashwick 1 (Reke 12, Osei 88)",
        "Cole refuses to blame van der Berg",
        "Los Angeles café chain opens in Rio de Janeiro",
        "The dish, known as 麻婆豆腐, sold out in an hour.",
        "Crews said that the word паром means ferry.",
    ],
    "zh": [
        "雨停了。",
        "臨瀾市地鐵四號線今天正式開通。",
        "Norvik发布ThinkPad X1 Carbon和Apple MacBook Pro的竞品",
        "详情见 https://example.com/news/the-new-line-opens-to-the-public",
        "动画《となりの町》今天在国内上映，首日票房超过三千万元，观众评价很高。",
    ],
    "other": [
        "Le pont est fermé depuis lundi.",
        "Die Brücke ist seit Montag gesperrt.",
        "El puente está cerrado desde el lunes.",
        "A ponte foi fechada na segunda-feira.",
        "Il ponte è chiuso da lunedì.",
        "De brug is sinds maandag dicht voor het verkeer.",
        "Jembatan itu ditutup untuk perbaikan.",
        "Silta suljettiin maanantaina korjaustöiden vuoksi, kertoi kaupungin insinööri.",
        "Tiltas uzdarytas nuo pirmadienio, nes darbininkai keis senas sijas, todel vairuotojai "
        "turi rinktis kita kelia per miesto centra.",
        "橋は月曜日から閉鎖されている。",
        "東京都交通局は新型車両導入計画を発表した。",
        "다리는 월요일부터 폐쇄되었다.",
        "Мост закрыт с понедельника, сообщает Norvik Group.",
        "الجسر مغلق منذ يوم الاثنين",
        "पुल सोमवार से बंद है।",
        "12 345 6.78",
        "😀 !!!",
        "",
    ],
}


@pytest.mark.parametrize(
    ("language", "text"), [(language, text) for language in TEXTS for text in TEXTS[language]]
)
def test_detects_the_language_of_short_and_long_text(language, text):
    assert detect_language(text) == detect_language(f"{text}\n" * 500) == language


def test_a_foreign_opening_does_not_decide():
    assert detect_language("Le pont est fermé. " * 10 + "The bridge is shut. " * 200) == "en"


@given(st.text(st.characters()))
def test_any_text_gets_one_of_three_answers(text):
    assert detect_language(text) in TEXTS


@pytest.mark.parametrize(
    ("expected", "tags"),
    [
        ("en", ["EN", "English", "en_US", " en-GB ", "eng", "en_US.UTF-8"]),
        ("zh", ["zh-CN", "zh_Hant_TW", "Chinese (Simplified)", "Traditional Chinese", "中文"]),
        ("fr", ["fr", "FR-ca"]),
        ("", ["", "  ", "und", "UND-Latn"]),
    ],
)
def test_a_tag_becomes_its_primary_subtag(expected, tags):
    assert {normalize_language(tag) for tag in tags} == {expected}
