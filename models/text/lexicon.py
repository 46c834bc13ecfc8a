"""The word lists that the rules of this package consult."""

import re


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


# The body of a regular expression's character class.
HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"

BULLETS = "•◦▪▫‣⁃●○■□◆◇▲△▶►★☆※"

# Titles, and other abbreviations that lead into the next word.
TITLES = word_set("""
    Mr Mrs Ms Mx Messrs Mme Mlle Prof Rev Fr Msgr Hon Pres Gov Govs Sen Sens Rep Reps Amb Atty
    Supt Det Insp Ofc Gen Lt Col Maj Brig Capt Cmdr Cdr Adm Sgt Cpl Pvt Pfc Spc Mt Ft Asst
    Dr Drs v vs cf viz e.g i.e E.g I.e approx
""")

# These end a sentence only when a likely first word follows.
ABBREVIATIONS = word_set("""
    St Sts Ste Jr Sr Esq Inc Corp Co Cos Ltd Bros Pty Pte Bhd Dept Univ Assn Assoc Intl
    Ave Blvd Rd Ln Hwy Sq Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Tue Tues Thu Thurs Fri
    Ala Ariz Ark Calif Colo Conn Del Fla Ga Ill Ind Kan Ky La Md Mass Mich Minn Miss Mo Mont Neb
    Nev Okla Ore Pa Tenn Tex Va Vt Wash Wis Wyo al Vs
""")

# These are abbreviations only before a number. Lower case.
NUMBER_ABBREVIATIONS = word_set("""
    no nos vol vols fig figs p pp art sec ch chap para pt ref ext tel est ca c rs op eq prop
    jan feb mar apr jun jul aug sep sept oct nov dec
""")

# A single letter after one of these is not an initial. Lower case.
LETTERED_NOUNS = word_set("""
    plan vitamin series model class type group grade gate terminal platform hepatitis serie war
    exhibit appendix section block zone category generation gen degrees on
""")

# These go on from "a.m." or "p.m.".
TIME_WORDS = word_set("""
    Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April May June
    July August September October November December Jan Feb Aug Sept Oct Nov Dec Eastern Central
    Mountain Pacific Greenwich London Beijing Tokyo Moscow Paris New Hong Christmas
""")

# After a full stop with no space, these go on with the name of a site or a file. Lower case.
NAME_ENDINGS = word_set("ai app cn co com doc edu fm gov io js net org pdf tv txt uk")

EXCLAIMED_NAMES = word_set("Yahoo Yum Jeopardy E Wham")

# Capitalised, these are much likelier to start a sentence than to go on with a name.
SENTENCE_STARTERS = word_set("""
    A About According Across After Again Against All Almost Along Already Also Although Among An
    Analysts And Another Any Are Around As Asked At Authorities Because Before Both But By Can
    Critics Despite Did Do Does During Each Earlier Even Every Everyone Few Finally Following For
    From Given Had Has Have He Her Here His How However I If In Indeed Instead Investors Is It Its
    Just Last Later Like Many Maybe Meanwhile More Moreover Most Mr Mrs Ms Much My Nearly Neither
    Nevertheless No Nobody None Nor Not Nothing Now Of Officials On Once One Only Or Other Others
    Our Over People Perhaps Rather Several Shares She Since So Some Still Such That The Their Then
    There These They This Those Though Three Through Thus To Today Two Under Unlike Until Was We
    Were What When Where Whether Which While Who Why With Within Without Yes Yet You Your
""")

# A line that stops on one of these stops in mid-sentence.
DANGLING_WORDS = word_set("""
    a an and as at between but by for from had has his if in including into its of on or said than
    that the their to told was were when which while who whose with
""")

SPEECH_VERBS = word_set("""
    said says asked asks added replied shouted yelled cried wrote tweeted recalled wondered told
""")
CHINESE_SPEECH_VERBS = word_set("""
    说 說 问 問 答 称 稱 写道 寫道 笑道 喊道 叫道 表示 指出 介绍 介紹 强调 強調 补充 補充 解释 解釋
    回忆 回憶 坦言 感叹 感嘆 感慨 认为 認為 告诉记者 告訴記者
""")

_DOTTED = re.compile(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]")


def is_abbreviation(word: str) -> bool:
    """Whether a full stop after `word` may belong to it, as after "Gov", "J" and "U.S"."""
    if word.isupper():
        if len(word) == 1:
            return True
        word = word.title()
    return word in TITLES or word in ABBREVIATIONS or _DOTTED.fullmatch(word) is not None
