import numpy as np
import pandas as pd
import pytest
from sheets import write_text

from orecast.config.series import Source
from orecast.config.study import load_study
from orecast.io.draft import draft_keys, draft_study
from orecast.io.sources import Sources
from orecast.messages import InputError, use_language


@pytest.fixture
def prices():
    walks = 100 + np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=0)
    return pd.DataFrame(walks, pd.bdate_range("2023-01-02", periods=200, name="date"), ["Close", "High"])


def drafted(folder, files, target, **options):
    """The draft as a study, once every series in it has been read."""
    study = load_study(write_text(folder / "study.toml", draft_study(files, target, folder, Source(**options))))
    for name, spec in study.series.items():
        assert len(Sources().series(name, spec).rows)
    return study


def saved(frame, path):
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path)
    return path


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_draft_of_two_files_loads_as_it_is(tmp_path, prices, language):
    files = [saved(prices, tmp_path / "数据" / f"{name}.csv") for name in ("tin", "zinc")]
    with use_language(language):
        study = drafted(tmp_path, files, " close")
    assert (study.target, list(study.series)) == ("tin", ["tin", "tin High", "zinc", "zinc High"])
    assert 'file = "数据/tin.csv"' in (tmp_path / "study.toml").read_text(encoding="utf-8")


def test_columns_that_hold_the_future_are_left_out(tmp_path, prices):
    close = prices["Close"]
    future = {
        "a": close.shift(-3).ffill(),
        "b": close.pct_change().shift(-1).fillna(0),
        "c": close.rolling(5).std().shift(-5),
        "d": (close.shift(-1) > close).astype(int),
        "next_open": prices["High"].shift(-1).ffill(),
    }
    past = {"futures": close.shift(1), "average": close.rolling(5).mean()}
    study = drafted(tmp_path, [saved(prices.assign(**future, **past), tmp_path / "a.csv")], "Close")
    assert list(study.series) == ["Close", "High", "futures", "average"]
    assert list(draft_keys(prices.assign(**future, **past), "Close")["series"]) == list(study.series)


def test_counters_and_constants_are_left_out(tmp_path, prices):
    frame = prices.assign(Month=prices.index.month, k=range(200), site=45.7)
    assert list(drafted(tmp_path, [saved(frame, tmp_path / "a.csv")], "Close").series) == ["Close", "High"]


def test_a_long_table_of_futures_keeps_its_contracts(tmp_path, prices):
    frame = pd.concat(
        [prices.assign(contract=code, open_interest=prices["High"] * n) for n, code in enumerate("AB", 1)]
    )
    target = drafted(tmp_path, [saved(frame, tmp_path / "a.csv")], "Close").series["Close"]
    assert (target.contract, target.open_interest) == ("contract", "open_interest")


def test_only_a_lone_series_needs_no_target(tmp_path, prices):
    assert drafted(tmp_path, [saved(prices[["High"]], tmp_path / "a.csv")], None).target == "High"
    with pytest.raises(InputError, match='--target: "Close", "High"'):
        drafted(tmp_path, [saved(prices, tmp_path / "b.csv")], None)
    with pytest.raises(InputError, match='nearest names are: "Close"'):
        drafted(tmp_path, [tmp_path / "b.csv"], "Clsoe")


def test_a_header_cannot_write_keys_into_the_study(tmp_path, prices):
    frame = prices.assign(**{'x"]\nseed = 7\n\x1b#': 1.0, 'y"]\nseed = 7\n\x1b\\e': prices["High"]})
    study = drafted(tmp_path, [saved(frame, tmp_path / "a.csv")], "Close")
    assert (study.seed, len(study.series)) == (0, 3)


def test_options_are_written_into_the_study(tmp_path):
    path = write_text(tmp_path / "a.csv", "date,tin\n01/02/2024,1\n01/03/2024,2")
    assert drafted(tmp_path, [path], None, date_format="%d/%m/%Y").series["tin"].date_format == "%d/%m/%Y"


def test_a_part_of_a_name_finds_the_target_only_if_it_is_unique(tmp_path, prices):
    grades = ["重废：市场价：江阴", "重废：汇总价格：江阴", "船板废钢：市场价：江阴"]
    files = [saved(prices.assign(third=prices.High + 5).set_axis(grades, axis=1), tmp_path / "废钢.csv")]
    assert drafted(tmp_path, files, "船板").target == grades[2]
    assert drafted(tmp_path, files, "重废 市场价").target == grades[0]
    with pytest.raises(InputError, match=f'2 series .*"{grades[0]}", "{grades[1]}"'):
        drafted(tmp_path, files, "重废")


def test_a_series_called_price_is_named_for_its_file_and_found_by_that_name(tmp_path, prices):
    files = [saved(prices.Close.rename("价格"), tmp_path / f"{name}.csv") for name in "铜铝"]
    study = drafted(tmp_path, files, "铝")
    assert (list(study.series), study.series["铝"].column) == (["铝", "铜"], "价格")


def test_several_targets_are_all_kept_even_one_that_would_be_no_driver(prices, tmp_path):
    grades = prices.set_axis(["heavy", "light"], axis=1).assign(bale=prices.Close)
    study = drafted(tmp_path, [saved(grades, tmp_path / "grades.csv")], ["heavy", "BALE", "heavy"])
    assert study.targets == ("heavy", "bale")
    assert list(study.series) == ["heavy", "bale", "light"]
