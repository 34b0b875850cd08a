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
}


def fields(template):
    return {field for _, field, _, _ in string.Formatter().parse(template) if field}


def test_every_sentence_has_both_languages_with_the_same_fields():
    for key, entry in CATALOGUE.items():
        assert set(entry) == {"en", "zh"}, key
        assert entry["zh"].strip(), key
        assert fields(entry["en"]) == fields(entry["zh"]), key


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
