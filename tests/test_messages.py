import pickle
import re
import string
import tomllib
from pathlib import Path

import pytest

import orecast
from orecast.messages import InputError, language, use_language

PACKAGE = Path(orecast.__file__).parent
CATALOGUE = {
    f"{file.stem}.{name}": entry
    for file in (PACKAGE / "messages").glob("*.toml")
    for name, entry in tomllib.loads(file.read_text(encoding="utf-8")).items()
    if file.stem != "app"
}
APP_WORDING = tomllib.loads((PACKAGE / "messages" / "app.toml").read_text(encoding="utf-8"))


def fields(template):
    return {field for _, field, _, _ in string.Formatter().parse(template) if field}


def test_every_sentence_has_both_languages_with_the_same_fields():
    for key, entry in CATALOGUE.items():
        assert set(entry) == {"en", "zh"}, key
        assert entry["zh"].strip(), key
        assert fields(entry["en"]) == fields(entry["zh"]), key


def test_the_app_words_only_known_sentences_from_their_own_fields_and_names_no_key_or_option():
    for key, entry in APP_WORDING.items():
        assert fields(entry["en"]) == fields(entry["zh"]), key
        assert fields(entry["en"] + "".join(entry.get("at", ()))) <= fields(CATALOGUE[key]["en"]), key
        assert not re.search(r"--|[a-z]_[a-z]| = |[\[`≥≤]", re.sub(r"\{.*?\}", "", entry["en"] + entry["zh"])), key


def test_every_key_in_the_source_is_in_the_catalogue():
    sources = [file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".html")]
    call = re.compile(r"""(?:translate|Message|Error)\(\s*["']([a-z_]+\.[\w-]+)["'](?! ~)""")
    used = {key for file in sources for key in call.findall(file.read_text(encoding="utf-8"))}
    assert used
    assert used <= set(CATALOGUE)


@pytest.mark.parametrize(("system", "expected"), [("zh_CN.UTF-8", "zh"), ("pt_BR.UTF-8", "en")])
def test_the_language_follows_the_system_unless_chosen(monkeypatch, system, expected):
    monkeypatch.setenv("LANGUAGE", system)
    assert language() == expected
    with use_language("zh"):
        assert language() == "zh"


def test_an_error_survives_the_trip_from_a_worker_process():
    error = InputError("some.key", file="a.csv")
    assert pickle.loads(pickle.dumps(error)).message == error.message


# Literal translations that a Chinese buyer or analyst would misread, and the informal "you".
@pytest.mark.parametrize("word", ["实盘", "投入", "步长", "历史预测太少", "影响因素", "你"])
def test_the_chinese_keeps_to_the_trade_s_own_words(word):
    assert [key for key, entry in (*CATALOGUE.items(), *APP_WORDING.items()) if word in entry["zh"]] == []


def test_a_verdict_of_too_few_says_how_many_are_needed():
    keys = ["report.trust_too_few", "outlook.trust_too_few", "plans.too_few", "trading.too_few", "hedge.untested"]
    for key in (*keys, "daily.live_few", "views.better_too_few"):
        assert "needed" in fields(CATALOGUE[key]["zh"]), key
