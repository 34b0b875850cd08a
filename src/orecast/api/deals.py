"""Reading the record of real purchases and sales, which `update` keeps."""

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING

from orecast.api.daily import study_file
from orecast.messages import Language, use_language
from orecast.runner.arguments import public
from orecast.runner.targets import jobs

if TYPE_CHECKING:
    import pandas as pd

    from orecast.live.deals import DealRecord
    from orecast.store.database import Database


@public
def deals(study: str | PathLike[str], *, target: str | None = None, lang: Language | None = None) -> "pd.DataFrame":
    """List the recorded purchases and sales, the newest of each target first. Nothing is run.

    Each has its `number`, the `market`'s price on its day, and a `status`: "taken", "accepted", "held" (with the
    `doubt`), "removed", or "dropped" by a later version of its spreadsheet.

    Args:
        study: A study file.
        target: One of the study's `targets`. The default is all.
        lang: The language of `doubt`. The default is the system's.

    Example:
        print(orecast.deals("scrap-demo.toml"))
    """
    from orecast.live.savings import DEAL_COLUMNS, deal_table

    with use_language(lang):
        return _of_each_target(study, target, deal_table, DEAL_COLUMNS)


@public
def savings(study: str | PathLike[str], *, target: str | None = None) -> "pd.DataFrame":
    """Compare each month's real deals with the market and with the plan, as of the last update. Nothing is run.

    `price` is the mean price dealt at. `market` is the market's on the same days, `month_average` its mean over the
    month, and `plan_price` what the plan's orders would have averaged. Each `saved_on_` column is money: the difference
    times the month's quantity, positive where the real deals did better. `unit` is that of the prices.

    Args:
        study: A study file.
        target: One of the study's `targets`. The default is all.

    Example:
        print(orecast.savings("scrap-demo.toml"))
    """
    from orecast.live.savings import SAVING_COLUMNS, monthly_savings

    return _of_each_target(study, target, monthly_savings, SAVING_COLUMNS)


def _of_each_target(
    study: str | PathLike[str],
    target: str | None,
    tabulate: "Callable[[Database, DealRecord], pd.DataFrame]",
    columns: list[str],
) -> "pd.DataFrame":
    """Make a table of each target's record, and join them."""
    import pandas as pd

    from orecast.config.study import for_target
    from orecast.live.ingest import Arrivals, take_in
    from orecast.runner.studies import existing_store, open_study
    from orecast.store.database import opened
    from orecast.store.deals import last_number

    file = study_file(study)
    spec, _ = open_study(file, target=target or jobs([file])[0].target)
    tables = []
    for name in [spec.target] if target or not spec.targets else spec.targets:
        own = for_target(spec, name)
        if path := existing_store(file, own):
            alone = own.with_targets(()).model_copy(update={"series": own.with_parts(name)})
            with opened(path) as database:
                if last_number(database):
                    record = take_in(database, alone, Arrivals(None)).record
                    tables.append(tabulate(database, record).assign(target=name))
    filled = [table for table in tables if len(table)]
    return (pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()).reindex(columns=["target", *columns])
