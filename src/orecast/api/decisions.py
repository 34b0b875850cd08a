"""Decisions from a finished run. No model is fitted again, so each takes a moment.

Each function's arguments are the keys of the study's table. Those that are given are laid over it, if it has one.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from orecast.messages import InputError
from orecast.runner.arguments import public

if TYPE_CHECKING:
    import pandas as pd

    from orecast.backtest.result import Result
    from orecast.decisions.hedging import HedgePlan
    from orecast.decisions.inventory.plans import Plan
    from orecast.decisions.morning_call import MorningCall
    from orecast.decisions.outlook import Outlook
    from orecast.decisions.scenarios import Scenario
    from orecast.decisions.trading import TradingTest

Changes = Mapping[str, float | str]
Tables = Sequence[Mapping[str, Any]]


@public
def buying(
    result: "Result",
    *,
    use: float | None = None,
    max_purchase: float | None = None,
    stock: float | None = None,
    stock_today: float | None = None,
    min_stock: float | None = None,
    max_stock: float | None = None,
    holding_cost: float | None = None,
    per_day: bool | None = None,
    lot: float | None = None,
    premium: float | None = None,
    tax: float | None = None,
    risk_aversion: float | None = None,
    follow_views: bool | None = None,
    exceptions: Tables | None = None,
    delay: int | None = None,
    in_transit: Tables | None = None,
) -> "Plan":
    """Plan how much to order now and in the coming steps, and count what the same rule saved in the backtest.

    Args:
        result: What `run` returned.
        use: What is used in each step.
        max_purchase: The largest order in one step.
        stock: Stock now, and at the start of the backtest.
        stock_today: Stock now, for today's plan only.
        min_stock: The safety stock.
        max_stock: The yard space.
        holding_cost: Money for each unit in stock at the end of a step.
        per_day: The flow and the holding cost are for each calendar day, and not for each step.
        lot: Orders are whole multiples of this.
        premium: Added to the quoted price.
        tax: A share added to the price with its premium.
        risk_aversion: From 0 to 1: how much of its standard deviation counts against a later price.
        follow_views: Today's plan goes by your own views, where the result has any.
        exceptions: Spans of days, from `start` to `end`, on which other limits hold.
        delay: Steps from an order to its delivery.
        in_transit: Orders on their way, each with its `date` and `quantity`.

    Example:
        print(orecast.buying(result, stock_today=7200).today.now)
    """
    return _decide("buying", **locals())


@public
def selling(
    result: "Result",
    *,
    arrivals: float | None = None,
    max_sale: float | None = None,
    stock: float | None = None,
    stock_today: float | None = None,
    min_stock: float | None = None,
    max_stock: float | None = None,
    holding_cost: float | None = None,
    per_day: bool | None = None,
    lot: float | None = None,
    premium: float | None = None,
    tax: float | None = None,
    risk_aversion: float | None = None,
    follow_views: bool | None = None,
    exceptions: Tables | None = None,
) -> "Plan":
    """Plan how much to sell now and in the coming steps, and count what the same rule gained in the backtest.

    Args:
        result: What `run` returned.
        arrivals: What arrives in each step.
        max_sale: The largest sale in one step.
        stock: Stock now, and at the start of the backtest.
        stock_today: Stock now, for today's plan only.
        min_stock: The safety stock.
        max_stock: The yard space.
        holding_cost: Money for each unit in stock at the end of a step.
        per_day: The flow and the holding cost are for each calendar day, and not for each step.
        lot: Orders are whole multiples of this.
        premium: Added to the quoted price.
        tax: A share added to the price with its premium.
        risk_aversion: From 0 to 1: how much of its standard deviation counts against a later price.
        follow_views: Today's plan goes by your own views, where the result has any.
        exceptions: Spans of days, from `start` to `end`, on which other limits hold.

    Example:
        print(orecast.selling(result, holding_cost=0.5).today.weeks)
    """
    return _decide("selling", **locals())


@public
def yard_plan(
    result: "Result", *, side: Literal["buying", "selling"] = "buying", stocks: Mapping[str, float] | None = None
) -> "dict[str, Plan]":
    """Give every target's part of the plan in which they share limits.

    Args:
        result: What `run` returned for any target of a study with `[buying.together]` or `[selling.together]`.
        side: Which of the two plans.
        stocks: Today's stocks by target, in place of those last entered.

    Example:
        orecast.demo("yard", out="yard")
        heavy = orecast.run("yard/yard-demo.toml", target="heavy")
        print(orecast.yard_plan(heavy, stocks={"light": 1200})["light"].today.now)
    """
    from orecast.config.decisions import check_names
    from orecast.config.yard import spell_out

    table = getattr(result.study, side)
    if not (table and table.together):
        raise InputError("yard.not_shared", side=side)
    check_names("stocks", stocks or {}, table.each)
    keys = table.model_dump(exclude_unset=True)
    for name, stock in (stocks or {}).items():
        keys["each"][name]["stock_today"] = stock
    table = type(table).model_validate(spell_out(side, keys, result.study.target, list(table.each)))
    return result.decisions.shared.plans(side, table)


@public
def morning_call(
    result: "Result",
    *,
    tick: float | None = None,
) -> "MorningCall":
    """Call the next quote: hold, raise or cut, with the chances and the likely size.

    Args:
        result: What `run` returned.
        tick: The step in which the price moves. The default is found from the data.

    Example:
        print(orecast.morning_call(result, tick=10).chances)
    """
    return _decide("call", **locals())


@public
def hedge(
    result: "Result",
    *,
    side: Literal["buy", "sell"] | None = None,
    quantity: float | None = None,
    futures: Mapping[str, Mapping[str, float]] | None = None,
    horizon: int | None = None,
    confidence: float | None = None,
) -> "HedgePlan":
    """Find the lots of futures that leave the least variance, with the risk before and after and their margin.

    Args:
        result: What `run` returned.
        side: What will be done with the target.
        quantity: How much of it.
        futures: By series: its `lot`, and its `margin` as a share of a lot's value.
        horizon: In how many steps. The default is the longest horizon.
        confidence: Of the value at risk, from 0.8 to 0.99.

    Example:
        print(orecast.hedge(result, quantity=5000).legs)
    """
    return _decide("hedge", **locals())


@public
def outlook(
    result: "Result",
    *,
    months: int | None = None,
    budget: float | None = None,
    quantity: float | None = None,
    curve: str | None = None,
) -> "Outlook":
    """Forecast the average price of the coming months, quarters and years, and the spend against a budget.

    Args:
        result: What `run` returned.
        months: How many whole months ahead, up to 24. The default is 12.
        budget: The budget's price for one unit.
        quantity: What is bought in each month.
        curve: The series whose futures curve is shown. The default is the first that has one.

    Example:
        print(orecast.outlook(result, budget=2300, quantity=5000).periods)
    """
    return _decide("outlook", **locals())


@public
def trading_test(
    result: "Result",
    *,
    fee: float | None = None,
    slippage: float | None = None,
    legs: Mapping[str, Mapping[str, float]] | None = None,
) -> "TradingTest":
    """Test what positions taken on the forecast would have made, after costs.

    Args:
        result: What `run` returned.
        fee: Money for each unit traded, one way.
        slippage: The same, lost against the quoted price.
        legs: For a spread, by series, the `fee` and `slippage` of a leg that has its own.

    Example:
        print(orecast.trading_test(result, fee=1, slippage=2).summary)
    """
    return _decide("trading", **locals())


@public
def what_if(result: "Result", changes: Changes) -> "Scenario":
    """Make the forecast and the study's plans again, if some series changed.

    Args:
        result: What `run` returned.
        changes: By series, a change to its latest value, such as -100 or "+5%"; or a path, such as "-5%@20", which is
            reached evenly over that many steps and stays.

    Example:
        print(orecast.what_if(result, {"rebar_spot": "-100@10"}).forecast)
    """
    return _decide("what_if", result, changes=changes)


@public
def scenarios(result: "Result", named: Mapping[str, Changes] | None = None) -> "dict[str, Scenario]":
    """Make several named scenarios, each with its range and plans.

    Args:
        result: What `run` returned.
        named: By name, the changes as `what_if` takes them. The default is the study's `[scenarios]`.

    Example:
        found = orecast.scenarios(result, {"low": {"rebar_spot": "-5%@20"}, "high": {"rebar_spot": "+5%@20"}})
        print(found["low"].forecast, found["low"].record)
    """
    from orecast.config.study import with_tables

    study = with_tables(result.study.model_copy(update={"scenarios": None}), scenarios=named) if named else result.study
    if not study.scenarios:
        raise InputError("what_if.none_named")
    return result.decisions.compute("scenarios", study.scenarios)


@public
def price_paths(result: "Result", count: int = 2000) -> "pd.DataFrame":
    """Simulate equally likely paths of the price: one in each column, with a row for each coming date.

    Args:
        result: What `run` returned.
        count: How many paths.

    Example:
        print(orecast.price_paths(result, 500).mean().quantile([0.1, 0.9]))
    """
    import pandas as pd

    distribution = result.evaluation.ensemble
    paths = distribution.paths(count=_path_count(count))
    return pd.DataFrame(paths.T, pd.DatetimeIndex(distribution.dates[-1], name="date"))


@public
def joint_paths(result: "Result", count: int = 2000) -> "pd.DataFrame":
    """Simulate all of a study's targets together: a scenario in each column, with a row for each target and date.

    The targets move together as their errors have. Those of another frequency than the result's are left out, and a
    study of monthly or longer averages gives only the result's own.

    Args:
        result: What `run` returned for any one of the targets.
        count: How many scenarios.

    Example:
        print(orecast.joint_paths(result, 500).groupby("target").mean().sum().quantile([0.1, 0.9]))
    """
    import pandas as pd

    joint = result.evaluation.joint
    tables = {
        name: pd.DataFrame(paths.T, pd.DatetimeIndex(joint.targets[name].dates[-1], name="date"))
        for name, paths in joint.paths(_path_count(count)).items()
    }
    return pd.concat(tables, names=["target"])


def _path_count(count: int) -> int:
    """Refuse too few paths, or too many."""
    from orecast.backtest.distribution import MOST_PATHS

    if not 1 <= count <= MOST_PATHS:
        raise InputError("plans.path_count", count=count, limit=MOST_PATHS)
    return count


def _decide(table: str, result: "Result", **arguments: Any) -> Any:
    """Make one decision, with the arguments that were given laid over the study's table."""
    from orecast.config.study import with_tables

    given = {name: value for name, value in arguments.items() if value is not None}
    return result.decisions.compute(table, getattr(with_tables(result.study, **{table: given}), table))
