"""Decisions from a finished run. No model is fitted again, so each takes a moment.

Each function takes the keys of the study table of its name. They are laid over that table, if the study has one.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from orecast.messages import InputError

if TYPE_CHECKING:
    import pandas as pd

    from orecast.decisions.call import MorningCall
    from orecast.decisions.hedge import HedgePlan
    from orecast.decisions.plans import Plan
    from orecast.decisions.trading import TradingTest
    from orecast.decisions.what_if import Scenario
    from orecast.pipeline.result import Result
    from orecast.study.study import Study

Changes = Mapping[str, float | str]


def buying(result: "Result", **keys: Any) -> "Plan":
    """How much to order now and in the coming steps, and what the same rule saved in the backtest."""
    return _plan(result, "buying", keys)


def selling(result: "Result", **keys: Any) -> "Plan":
    """How much to sell now and in the coming steps, and what the same rule gained in the backtest."""
    return _plan(result, "selling", keys)


def morning_call(result: "Result", **keys: Any) -> "MorningCall":
    """Hold, raise or cut, with the chances and the likely size."""
    from orecast.decisions.call import make_call

    return make_call(result.evaluation, _table(result, "call", keys))


def hedge(result: "Result", **keys: Any) -> "HedgePlan":
    """The lots of futures that leave the least variance, the risk before and after, and the margin that they need."""
    from orecast.decisions.hedge import make_hedge

    return make_hedge(result.evaluation, _table(result, "hedge", keys))


def trading_test(result: "Result", **keys: Any) -> "TradingTest":
    """What positions taken on the forecast would have made, after costs."""
    from orecast.decisions.drift import expected_drift
    from orecast.decisions.trading import make_trading_test

    table = _table(result, "trading", keys)
    return make_trading_test(result.study, result.evaluation, table, expected_drift(result.evaluation))


def what_if(result: "Result", changes: Changes) -> "Scenario":
    """The forecast and the study's plans with other latest values, such as {"rebar": -100, "ore": "+5%"}."""
    from orecast.decisions.what_if import make_scenario

    return make_scenario(result.study, result.evaluation, _table(result, "what_if", {"changes": changes}))


def price_paths(result: "Result", count: int = 2000) -> "pd.DataFrame":
    """Equally likely paths of the price: one in each column, with a row for each coming date."""
    import pandas as pd

    from orecast.decisions import paths

    if not 1 <= count <= paths.MOST_PATHS:
        raise InputError("plans.path_count", count=count, limit=paths.MOST_PATHS)
    outlook = result.evaluation.outlooks["ensemble"]
    return pd.DataFrame(paths.price_paths(outlook, count=count).T, pd.DatetimeIndex(outlook.dates[-1], name="date"))


def with_tables(study: "Study", **tables: Mapping[str, Any]) -> "Study":
    """The study with these keys laid over its decision tables, checked as a study file's are."""
    from orecast.study.validation import validate

    keys = {name: getattr(study, name) for name in study.model_fields_set}
    for name, table in tables.items():
        keys[name] = {**(keys[name].model_dump(exclude_unset=True) if keys.get(name) else {}), **table}
    return validate(type(study), keys, "study")


def with_today(
    study: "Study", stock: float | None = None, sale_stock: float | None = None, changes: Changes | None = None
) -> "Study":
    """`stock` is the buying plan's, or the selling plan's in a study that only sells."""
    tables: dict[str, Any] = {plan: {"stock_today": count} for plan, count in by_plan(study, stock, sale_stock).items()}
    tables |= {"what_if": {"changes": changes}} if changes else {}
    return with_tables(study, **tables) if tables else study


def by_plan(study: "Study", stock: float | None, sale_stock: float | None) -> dict[str, float]:
    """Name the plan that each given stock is for."""
    given = {"buying" if study.buying or not study.selling else "selling": stock}
    given |= {} if sale_stock is None else {"selling": sale_stock}
    counts = {plan: count for plan, count in given.items() if count is not None}
    if absent := [plan for plan in counts if not getattr(study, plan)]:
        raise InputError("plans.no_table", table=absent[0])
    return counts


def _table(result: "Result", name: str, keys: Mapping[str, Any]) -> Any:
    return getattr(with_tables(result.study, **{name: keys}), name)


def _plan(result: "Result", name: str, keys: Mapping[str, Any]) -> "Plan":
    from orecast.decisions.drift import expected_drift
    from orecast.decisions.limits import check_pace
    from orecast.decisions.plans import make_plan

    yard = _table(result, name, keys)
    check_pace(yard, result.timeline)
    return make_plan(result.evaluation, yard, expected_drift(result.evaluation))
