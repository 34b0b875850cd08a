"""The Python API: users' own models, other libraries' tables, and bad arguments."""

import builtins
import inspect
import runpy
from importlib.metadata import EntryPoint
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from desks import Desk
from markets import led_market, study_of
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import orecast
from orecast.demos import write_demo
from orecast.forecasters import registry

MARKET = led_market(400)
REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_reference.py"))


class Follower(orecast.Model):
    votes: float = 1.0

    def prior_votes(self):
        return self.votes

    def fit(self, window, seed):
        x = window.features.changes[:, 1]
        return orecast.Fitted(self, (1,), {"slopes": x @ np.nan_to_num(window.moves) / (x @ x + 10)})

    def forecast(self, fitted, inputs, first):
        return np.outer(inputs.changes[first:, 1], fitted.arrays["slopes"])


def run(models, **options):
    return orecast.run(study_of(MARKET), data=MARKET, models=models, **options)


def forecast(result):
    return result.forecast.query("model == 'ensemble'").forecast.tolist()


def test_own_models_regressors_and_one_model_twice_are_walked_scored_and_reported(tmp_path):
    models = {
        "mine": Follower(),
        "lasso": make_pipeline(StandardScaler(), Lasso(0.01)),
        "fast": orecast.Ridge(half_life_years=0.2),
        "usual": "ridge",
    }
    result = run(models, out=tmp_path)
    skill = result.scores.query("horizon == 1").set_index("model").skill
    assert isinstance(result, orecast.Result)
    assert (skill[list(models)] > 0.3).all()
    assert skill["fast"] != skill["usual"] == run("ridge").scores.query("model == 'ridge'").skill.iloc[0]
    assert "Lasso(alpha=0.01)" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_users_model_that_fails_is_not_left_out_in_silence():
    with pytest.warns(RuntimeWarning, match="alpha"):
        run({"mine": Lasso(-1)})


def test_a_random_regressor_is_seeded_and_keeps_the_contract():
    orecast.check_model(ExtraTreesRegressor(10, min_samples_leaf=5))


def test_a_model_carries_its_own_prior():
    weights = run({"trusted": Follower(votes=9), "doubted": Follower()}).weights.groupby("model").weight.mean()
    assert weights["trusted"] > 2 * weights["doubted"]


def test_a_package_adds_a_model_for_study_files(monkeypatch):
    points = [
        EntryPoint(name, f"orecast:{what}", "orecast.models") for name, what in (("mine", "Ridge"), ("bad", "No"))
    ]
    monkeypatch.setattr(registry, "entry_points", lambda group: points)
    study = study_of(MARKET, members=["mine"], models={"mine": {"max_drivers": 1}})
    assert orecast.run(study, data=MARKET).evaluation.fits["mine"].model == orecast.Ridge(max_drivers=1)
    with pytest.raises(orecast.InputError, match="could not be loaded"):
        run("bad")


def test_polars_arrow_and_long_tables_give_the_same_forecast():
    wide = MARKET.reset_index()
    long = wide.melt("date", var_name="unique_id", value_name="y").rename(columns={"date": "ds"})
    one = wide.rename(columns={"date": "ds", "price": "y"}).assign(unique_id="price")
    expected = forecast(orecast.run(MARKET, target="price", models="ridge"))
    for table in (polars.from_pandas(wide), pyarrow.table(wide), long, polars.from_pandas(long)):
        assert forecast(orecast.run(table, target="price", models="ridge")) == pytest.approx(expected)
    assert forecast(orecast.run(one, models="ridge")) == pytest.approx(expected)
    study = orecast.Study(**study_of(MARKET))
    assert forecast(orecast.run(study, data=long, models="ridge")) == forecast(run("ridge"))
    with pytest.raises(orecast.InputError, match="more than one row for price"):
        orecast.inspect(pd.concat([long, long[:1]]))


def test_data_beside_a_series_gives_its_drivers_and_unused_data_is_named():
    for data in ({"leader": MARKET.leader}, MARKET[["leader"]]):
        assert orecast.run(MARKET.price, data=data, models="ridge").drivers.driver.tolist() == ["leader"]
    with pytest.warns(UserWarning, match="leeder"):
        orecast.run(study_of(MARKET[["price"]]), data={"price": MARKET.price, "leeder": MARKET.leader}, models="ridge")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: orecast.run(5), "`study` is 5"),
        (lambda: orecast.run(MARKET, lang="fr"), "`lang`"),
        (lambda: orecast.run(MARKET, model="ridge"), "nearest is models"),
        (lambda: orecast.run(MARKET, data={"a": [1, 2]}), "`data`"),
        (lambda: orecast.run(MARKET, horizons=[1]), "key of the study"),
        (lambda: orecast.update(MARKET), "needs a study file"),
        (lambda: orecast.buying(None, use=1), "`result`"),
        (lambda: orecast.hedge(), "called wrongly"),
        (lambda: run({"x": Lasso}), "no model"),
        (lambda: run({"ensemble": Lasso()}), "other than"),
        (lambda: orecast.Ridge(half_life_years=-1), "half_life_years"),
        (lambda: orecast.Study(target="a", series={}, horizon=[1]), "horizons"),
    ],
)
def test_a_bad_argument_is_an_input_error(call, cause):
    with pytest.raises(orecast.InputError, match=cause):
        call()


def test_a_run_leaves_the_store_jax_s_settings_and_the_public_names_as_they_were(tmp_path):
    desk = Desk(tmp_path)
    desk.update()
    store, settings = desk.store.read_bytes(), dict(jax.config.values)
    orecast.run(desk.study, models={"tcn": orecast.Tcn(epochs=1, filters=3)})
    assert (desk.store.read_bytes(), dict(jax.config.values)) == (store, settings)
    assert len(orecast.models()) == len(orecast.models())
    assert not [name for name in orecast.__all__ if inspect.ismodule(getattr(orecast, name))]


def test_findings_are_in_the_run_s_language():
    market = MARKET.mask(np.arange(400)[:, None] == [100, -1, -1], 0)
    assert "的值为" in orecast.run(market.price, models="ridge", lang="zh").quality.finding[0]


def test_a_missing_openmp_library_is_named_with_what_to_install(monkeypatch):
    load = builtins.__import__

    def without_openmp(name, *arguments):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return load(name, *arguments)

    monkeypatch.setattr(builtins, "__import__", without_openmp)
    assert "brew install libomp" in str(*run("ridge,trees").failures)


@pytest.mark.parametrize("function", REFERENCE["functions"](), ids=lambda function: function.__name__)
def test_every_public_function_documents_each_argument_and_has_an_example(function):
    _, arguments, example = REFERENCE["sections"](function)
    assert list(arguments) == list(inspect.signature(function).parameters)
    assert f"orecast.{function.__name__}(" in example


def test_the_decision_functions_take_their_tables_keys():
    # These belong to a whole study, and `yard_plan` gives their plan.
    across_targets = {"each", "together", "yield_", "min_share", "max_share"}
    functions = {"buying": orecast.buying, "selling": orecast.selling, "hedge": orecast.hedge}
    for table, function in (functions | {"call": orecast.morning_call, "trading": orecast.trading_test}).items():
        settings = orecast.Study.model_fields[table].annotation.__args__[0]
        assert set(inspect.signature(function).parameters) == {"result", *settings.model_fields} - across_targets


def test_the_reference_is_up_to_date():
    assert REFERENCE["PAGE"].read_text(encoding="utf-8") == REFERENCE["reference"]()


@pytest.mark.slow
def test_the_reference_s_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"orecast": orecast, "result": orecast.run(write_demo("scrap", tmp_path))}
    for function in REFERENCE["functions"]():
        exec(REFERENCE["sections"](function)[2], dict(names))
