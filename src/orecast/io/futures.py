"""Futures in a file: what their codes mean, and which columns show their rolls."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.config.series import SeriesSpec, Source
from orecast.io import vocabulary
from orecast.io.parsed_file import SeriesCandidate, holds_numbers
from orecast.io.table import Table, TableColumn

# A day's rise in open interest by more than this factor is taken for a change of contract.
INTEREST_JUMP = 1.4
# A table drops a contract at most this long before its delivery: China's main contracts change some months ahead.
_LONGEST_NOTICE_MONTHS = 6

_MONTH_LETTERS = "FGHJKMNQUVXZ"
_MONTH_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
# The main months in China: January, May and September, or for steel, October.
_MAIN_MONTHS = ({1, 5, 9}, {1, 5, 10})
# By product, how many months before its delivery month a contract stops trading. Most trade into that month.
# Letter codes (CLG27) and number codes (sc2702) are apart, since RB is gasoline in New York and rebar in Shanghai.
_EARLY_BY_LETTER = {
    **dict.fromkeys(("CL", "MCL", "QM", "T", "WBS", "NG", "MNG", "QG", "HH", "HO", "RB", "XB", "TFM", "TTF", "SB"), 1),
    **dict.fromkeys(("B", "BZ", "BRN", "CB", "CO", "LCO"), 2),
}
_EARLY_BY_NUMBER = dict.fromkeys(("SC", "LU", "FU"), 1)

# After an optional exchange, the product and then its month: by number (SR405, rb2405) or by letter (ZSK24).
_TICKER = re.compile(
    r"(?:\w+[.:])?(?:(?P<numbered>[A-Z]{1,2})\d\d?(?:0[1-9]|1[0-2])"
    rf"|(?P<lettered>[A-Z]{{1,3}})[{_MONTH_LETTERS}](?:\d{{4}}|\d\d?))"
)
# How Chinese vendors write a continuous series, such as CU0.
_CONTINUOUS = re.compile(r"[A-Z]{1,2}0")
_MONTH_IN_HEADER = re.compile(
    r"(?<![\d.])(?P<chinese>0?[1-9]|1[0-2])\s?月|(?<![\d.])(?P<digits>0[1-9]|1[0-2])(?![\d.%])"
    r"|(?<![A-Z])(?P<english>JAN(UARY)?|FEB(RUARY)?|MAR(CH)?|APR(IL)?|MAY|JUNE?|JULY?|AUG(UST)?|SEPT?(EMBER)?"
    r"|OCT(OBER)?|NOV(EMBER)?|DEC(EMBER)?)(?![A-Z])"
)
_FUTURES = re.compile(r"futures|期货|期价|主力|连续|=f\b", re.IGNORECASE)
_DELIVERY = re.compile(r"futures|contract|delivery|期货|合约|交割", re.IGNORECASE)
_CLOSE = re.compile(r"clos(e|ing)|settle|\blast\b|latest|price|收盘|结算|最新|价格", re.IGNORECASE)
_RANGE = re.compile(r"open|high|low|开盘价?|最[高低]价?")
_BAR = re.compile(
    r"clos(e|ing)|settle|volume|open.?interest|^(open|high|low|hold)$|[开收]盘|结算|成交量|持仓", re.IGNORECASE
)
_SETTLEMENT = re.compile(r"settle(ment)?(price)?|今?结算价?")
_NO_PRICE = re.compile(
    r"vol|interest|\boi\b|stock|basis|spread|change|return|spot|cash|持仓|成交|库存|仓单|基差|价差|涨跌|现货|量|率",
    re.IGNORECASE,
)


def _bare(code: str) -> str:
    """Strip a contract code of the exchange or asset class that terminals add."""
    # Terminals add the exchange or the asset class. No code is long, and the patterns must stay quick.
    return re.sub(r"\.[A-Z]+$| (COMDTY|INDEX)$", "", code.strip().upper()[-40:])


def delivery(code: str, listed: np.datetime64) -> int | None:
    """Read the month number of a code such as rb2405, SR405, ZSK24, May-24 or 2024-05, first seen on `listed`."""
    code = _bare(code)
    if found := re.fullmatch(r"\D*((?:19|20)\d\d)\D?(\d\d?)(?:\D?\d\d?\D?)?(?: .*)?", code):
        year = found[1]
        month = int(found[2])
        if len(re.sub(r"\D", "", code)) > 4 and 1 <= month <= 12:
            return _soonest(year, month, listed)
    if found := re.fullmatch(r"\D*(\d\d?)(0[1-9]|1[0-2])", code):
        return _soonest(found[1], int(found[2]), listed)
    if found := re.fullmatch(rf".*({'|'.join(_MONTH_NAMES)})[A-Z]*\W?(\d{{4}}|\d\d)", code):
        return _soonest(found[2], _MONTH_NAMES.index(found[1]) + 1, listed)
    if found := re.fullmatch(rf".*([{_MONTH_LETTERS}])(\d{{4}}|\d\d?)", code):
        return _soonest(found[2], _MONTH_LETTERS.index(found[1]) + 1, listed)
    return None


def _soonest(digits: str, month: int, listed: np.datetime64) -> int:
    """Number that month of the first year, from the listing on, that ends in these digits."""
    first = listed.astype("datetime64[Y]").astype(int) + 1970
    year = int(digits) if len(digits) == 4 else first + (int(digits) - first) % 10 ** len(digits)
    return int(year - 1970) * 12 + month - 1


def last_trading_month(code: str, listed: np.datetime64) -> int | None:
    """Number the month in which a contract stops trading. For energy and sugar, that is before its delivery."""
    month = delivery(code, listed)
    if month is None or not (ticker := _TICKER.fullmatch(_bare(code))):
        return month
    return month - _EARLY_BY_NUMBER.get(ticker["numbered"], 0) - _EARLY_BY_LETTER.get(ticker["lettered"], 0)


def holds_contracts(table: Table, column: TableColumn) -> bool:
    """Tell whether a column names the contracts of one product: by its header, or because it holds dated tickers."""
    headed = vocabulary.is_header_word(vocabulary.CONTRACT, column.name)
    if not headed and holds_numbers(column):
        return False
    rows = pd.DataFrame({"code": column.texts, "day": table.days}).dropna()
    rows = rows[rows["code"] != ""]
    tickers = {code: _TICKER.fullmatch(_bare(code)) for code in rows["code"].unique()}
    products = {code: ticker["numbered"] or ticker["lettered"] for code, ticker in tickers.items() if ticker}
    # An exchange's table of all its products is not rolled through. A product that was renamed is.
    if len(set(products.values())) > 1 and rows["code"].map(products).groupby(rows["day"]).nunique().median() > 1:
        return False
    if headed or len(tickers) < 2 or len(products) < len(tickers):
        return headed
    # Grades such as SS304 look like tickers, but do not stop being quoted by the month that they seem to name.
    last_seen = rows.groupby("code")["day"].max()
    ended = last_seen[last_seen < last_seen.max()]
    days = ended.to_numpy("datetime64[D]")
    deliveries = np.array([delivery(code, day) for code, day in zip(ended.index, days, strict=True)], float)
    early = deliveries - days.astype("datetime64[M]").astype(int)
    return len(ended) > 0 and bool(np.mean((early >= 0) & (early <= _LONGEST_NOTICE_MONTHS)) > 0.5)


def _is_price(name: str) -> bool:
    """Tell whether a header names a price, and not a volume or the like."""
    return bool(
        _CLOSE.search(name) or _FUTURES.search(name) or vocabulary.is_header_word(_RANGE, name)
    ) and not _NO_PRICE.search(name)


def _is_one_contract(codes: Mapping[str, str], labels: Iterable[str]) -> bool:
    """Tell whether the codes that pick a series' rows, or its labels, name a single contract, which has no rolls."""
    parts = [part for label in labels for part in re.split(r"[^A-Z\d]+", label.upper())]
    ticker = any(_TICKER.fullmatch(part) and not _CONTINUOUS.fullmatch(part) for part in parts)
    return ticker or any(vocabulary.is_header_word(vocabulary.CONTRACT, column) for column in codes)


def roll_interest(candidate: SeriesCandidate) -> TableColumn | None:
    """Find the open interest that shows this price's rolls.

    A continuous series jumps a few times a year to a contract that is widely held. The open interest of a single
    contract jumps too, but only while it is tiny, and that of all contracts together never does.
    """
    interest = next(
        (one for one in candidate.table.columns if vocabulary.is_header_word(vocabulary.OPEN_INTEREST, one.name)), None
    )
    if interest is None or not _is_price(candidate.column.name) or _is_one_contract(candidate.codes, [candidate.name]):
        return None
    days = candidate.table.days[candidate.chosen]
    held = pd.Series(candidate.table.numbers(interest, None).values[candidate.chosen], days)
    held = held[(held > 0) & ~np.isnat(days)].sort_index()
    jumps = held[held > INTEREST_JUMP * held.shift()]
    if jumps.empty:
        return None
    months = (held.index[-1] - held.index[0]).days / 30
    widely_held = jumps > held.quantile(0.75) / 10
    return interest if widely_held.mean() > 0.5 and len(jumps) <= 2 * months + 1 else None


def delivery_columns(found: Sequence[SeriesCandidate]) -> list[dict[int, SeriesCandidate]]:
    """Group the price columns whose headers differ only in a delivery month. Each group is by month."""
    groups: dict[tuple[Table, str, str], dict[int, SeriesCandidate]] = {}
    for candidate in found:
        header = unicodedata.normalize("NFKC", candidate.name).upper()
        named = list(_MONTH_IN_HEADER.finditer(header))
        rest = _MONTH_IN_HEADER.sub("#", header)
        # With a year, a header names one contract.
        if len(named) != 1 or candidate.codes or _NO_PRICE.search(rest) or re.search(r"\d\d\W?年?#|#\W?\d\d", rest):
            continue
        english = named[0]["english"]
        month = _MONTH_NAMES.index(english[:3]) + 1 if english else int(named[0]["chinese"] or named[0]["digits"])
        groups.setdefault((candidate.table, rest, str(named[0].lastgroup)), {})[month] = candidate
    return [
        months
        for (_, rest, form), months in groups.items()
        if set(months) in _MAIN_MONTHS or (len(months) > 1 and _names_deliveries(rest, form))
    ]


def _names_deliveries(header: str, form: str) -> bool:
    """Tell delivery months from numbers that count: 01 and 02 may be the nearest contracts, 3月 and 6月 tenors."""
    if form == "english":
        return bool(_DELIVERY.search(header) or _CLOSE.search(header))
    return form == "chinese" and bool(re.search("交割|#合约", header))


def without_month(header: str) -> str:
    """Name a group of delivery months after one of its headers."""
    header = unicodedata.normalize("NFKC", header)
    month = rf"(?:{_MONTH_IN_HEADER.pattern})(交割|合约)?"
    return " ".join(re.sub(month, "", header, flags=re.IGNORECASE).replace("()", "").split()).strip(" _:-")


def names_bar(name: str) -> bool:
    """Tell whether a column is named as a future or a part of a day's bar, which changes until the market closes."""
    return bool(_BAR.search(name) or _FUTURES.search(name))


def hides_rolls(candidate: SeriesCandidate, source: Source) -> bool:
    """Tell whether a series looks like the close of a continuous future, and the study marks none of its rolls."""
    name = candidate.column.name
    table = candidate.table
    dated = isinstance(source, SeriesSpec) and source.roll_dates
    if source.contract or source.open_interest or source.delivery_months or dated:
        return False
    codes = {**candidate.codes, **(source.where or {})}
    labels = [name, Path(table.grid.file).stem, *codes.values()]
    if not _is_price(name) or vocabulary.is_header_word(_RANGE, name) or _is_one_contract(codes, labels):
        return False
    beside = any(
        vocabulary.is_header_word(word, one.name)
        for one in table.columns
        for word in (vocabulary.OPEN_INTEREST, _SETTLEMENT)
    )
    return beside or any(_FUTURES.search(label) for label in (*labels, *candidate.column.heading.aliases))
