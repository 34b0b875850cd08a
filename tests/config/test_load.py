from datetime import time
from pathlib import Path

import pytest
from sheets import write_text

from orecast.config.study import load_study, make_study
from orecast.messages import InputError, use_language

STUDY = r"""target = "废钢"
cutoff = "20:00"
graph = "links.toml"

[series."废钢"]
file = 'data\a.csv'
column = 2405
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_study_saved_on_windows_loads_with_paths_from_its_folder(tmp_path, encoding):
    study = load_study(write_text(tmp_path / "s.toml", STUDY.replace("\n", "\r\n"), encoding))
    assert (study.cutoff, study.graph) == (time(20), tmp_path / "links.toml")
    assert (study.series["废钢"].file, study.series["废钢"].column) == (tmp_path / "data" / "a.csv", "2405")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("column", "colum", '"series.废钢.colum" is not a known key. Did you mean "column"'),
        ("target", "traget", 'Did you mean "target"'),
        ("column = 2405", "horizons = [1]", 'Move "horizons" to the top'),
        ('target = "废钢"', "", '"target" is missing'),
        ('target = "废钢"', 'target = "重废钢"', "nearest names are: 废钢"),
        ('"20:00"', '"evening"', "\"cutoff\" is 'evening', but it must be a clock time"),
        ("column = 2405", "released = 17", "is 17, but it must be a clock time"),
        ('"20:00"', "20", '"cutoff" is 20, but it must be a clock time'),
        ('"20:00"', "20:00", "line 2.*in quotes"),
        ('"20:00"', "“20:00”", "line 2.*curly quotes"),
        ('series."废钢"', "series.废钢", "line 5.*needs quotes"),
        ("'data\\a.csv'", '"C:\\Users\\a.csv"', "line 6.*with /"),
        ("'data\\a.csv'", '"data\\new.csv"', "control character"),
        ("column = 2405", 'file = "b.csv"', "line 7.*already given"),
        ("column = 2405", 'kind = "text"', 'one of "number", "category"'),
        ("column = 2405", 'encoding = "ansi-ish"', r"s.toml \[series.废钢\]: .*not a known encoding"),
        ('cutoff = "20:00"', "seed = -1", "must be ≥ 0"),
    ],
)
def test_a_slip_gets_one_message_with_its_place_and_fix(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words) as caught:
        load_study(write_text(tmp_path / "s.toml", STUDY.replace(old, new)))
    english = str(caught.value)
    with use_language("zh"):
        assert str(caught.value) != english
        assert str(caught.value).startswith("s.toml")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        load_study(tmp_path / "absent.toml")
    with pytest.raises(InputError, match="cannot be opened"):
        load_study(tmp_path)


def test_the_target_matches_despite_case():
    assert make_study({"target": "Tin", "series": {"tin": {}}}, Path(), "study").target == "tin"


def test_too_many_series_are_refused():
    with pytest.raises(InputError, match="limit is 500"):
        make_study({"target": "0", "series": {str(n): {} for n in range(501)}}, Path(), "study")
