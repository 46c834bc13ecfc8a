"""The word lists that sentence splitting consults."""


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


# The body of a regular expression's character class.
HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"

# These lead into the next word, so they never end a sentence.
LEADING_ABBREVIATIONS = _words("""
    Mr Mrs Ms Mx Messrs Mme Mlle Prof Rev Fr Msgr Hon Pres Gov Govs Sen Sens Rep Reps Amb Atty
    Supt Det Insp Ofc Gen Lt Col Maj Brig Capt Cmdr Cdr Adm Sgt Cpl Pvt Pfc Spc Mt Ft Asst
    v vs cf viz e.g i.e E.g I.e approx
""")

# These end a sentence only when a likely first word follows.
ABBREVIATIONS = _words("""
    Dr Drs St Sts Ste Jr Sr Esq Inc Corp Co Cos Ltd Bros Pty Pte Bhd Dept Univ Assn Assoc Intl
    Ave Blvd Rd Ln Hwy Sq Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Tue Tues Thu Thurs Fri
    Ala Ariz Ark Calif Colo Conn Del Fla Ga Ill Ind Kan Ky La Md Mass Mich Minn Miss Mo Mont Neb
    Nev Okla Ore Pa Tenn Tex Va Vt Wash Wis Wyo al Vs
""")

# These are abbreviations only before a number. Lower case.
NUMBER_ABBREVIATIONS = _words("""
    no nos vol vols fig figs p pp art sec ch chap para pt ref ext tel est ca c rs op eq prop
    jan feb mar apr jun jul aug sep sept oct nov dec
""")

EXCLAIMED_NAMES = _words("Yahoo Yum Jeopardy E Wham Panic OK Hello")

# Capitalised, these are much likelier to start a sentence than to go on with a name.
SENTENCE_STARTERS = _words("""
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
DANGLING_WORDS = _words("""
    a an and as at between but by for from had has his if in including into its of on or said than
    that the their to told was were when which while who whose with
""")

SPEECH_VERBS = (
    "said|says|asked|asks|added|replied|shouted|yelled|cried|wrote|tweeted|recalled|wondered|told"
)
CHINESE_SPEECH_VERBS = "说|說|道|问|問|答|称|稱|表示|指出|介绍|介紹|强调|強調|补充|補充|解释|解釋|回忆|回憶|坦言|感叹|感慨|认为|認為|记者|記者"
