"""What headers call things, in English, Chinese and Portuguese. Each pattern is matched against a folded cell."""

import re
from typing import Any

from orecast.config.text import normalised
from orecast.io.frequencies import Frequency
from orecast.io.grid import text

YEAR = re.compile(r"(crop|market(ing)?|fiscal)?year|yr|年|年份|(作物|市场)?年度|榨季|ano|año|safra")
MONTH = re.compile(r"month|mon?|period|quarter|qtr|月|月份|季度?|m[eê]s|trimestre|per[ií]odo")
WEEK = re.compile(r"week(no|num(ber)?)?|wk|周[次数]?|semana")
DAY = re.compile(r"day|dy|日|dia")
DAY_OF_YEAR = re.compile(r"doy|dayofyear")
DATE = re.compile(
    rf"(trade|trading|obs|observation|price)?(date|day)|(date)?time(stamp|period)?|week(ending)?|year[&/]?month|ds|dt"
    rf"|month[&/]?year|(交易|统计|数据)?(日期?|时间)|年月日?|周|날짜|일자|data|fecha|datum|{YEAR.pattern}|{MONTH.pattern}|{DAY.pattern}"
)
CLOCK = re.compile(r"(bar|trade)?time|minute|hora|(成交)?时间|时刻")
# Dates that say something about a row, and are not the row's own.
RELEASE = re.compile(r".*(releas|publi|vintage|realtimestart|发布|公布|divulga).*")
OTHER_DATE = re.compile(
    rf"{RELEASE.pattern}|.*(expir|deliver|matur|prompt|contract|updat|download|realtime|更新|到期|交割|合约|vencim).*"
)
CONTRACT = re.compile(r"contract(code|month|id)?|delivery(month)?|expiry|expiration|合约(代码)?|交割月份?|vencimento")
CODE = re.compile(rf"{CONTRACT.pattern}|.*(code|symbol|ticker|代码|编码|c[oó]digo)|(series|item|product)?id")
PRODUCT = re.compile(
    r"(product|commodity|item|series|metal)(name)?|name|market|region|city|grade|variety|symbol|ticker"
    r"|名称|市场|地区|城市|(品种|产品|商品|指标)(名称)?|品名|规格|produto"
)
OPEN_INTEREST = re.compile(r"openint(erest)?|oi|hold|持仓量?")
VOLUME = re.compile(r"vol(ume)?|amount|turnover|成交[量额]|成交金额")

# The labels of rows that sum up others.
SUMMARY = re.compile(
    r".*(total|sum|average|avg|mean|median|max|min|high|low|change|count|m[eé]dia|[合总小累]计|均|最[高低大小]|涨跌|[同环]比).*"
)

# The labels of header rows.
NAME = re.compile(r"指标(名称|全称)?|名称|.*name|(series)?title|indicator|item")
UNIT = re.compile(r"units?(ofmeasure)?|(指标)?单位|unidade")
FREQUENCY = re.compile(r"freq(uency)?|频[率度]|frequ[eê]ncia|periodicidade")
REMARK = re.compile(r"(data)?source|notes?|.*updated?|.*来源|(更新|起始|开始|结束)时间|时间区间|指标描述|备注|fonte")

_UNIT_TEXT = re.compile(
    r"[$€£¥%元吨手桶]|\b(usd|cny|rmb|eur|brl|dollars?|cents?|barrels?|tons?|tonnes?|bushels?|mt|kg|percent)\b|=\s?100",
    re.IGNORECASE,
)
# A content or a size that describes the goods, as in "62%" or "20kg". "1000 t" and "$/60kg" are units.
_GRADE = re.compile(r"\d\s*[%％]|(?<![\d/,.=])(?!1[0,]*\D|0)\d[\d.]*\s*(kg|吨|mt|tons?)(?!\w*\s*/)", re.IGNORECASE)
_FREQUENCIES: dict[Frequency, str] = {
    "daily": r"日度?|daily|d|di[aá]ri[ao]",
    "weekly": r"周度?|weekly|w|semanal",
    "ten-day": r"旬度?",
    "monthly": r"月度?|monthly|m|mensal",
    "quarterly": r"季度?|quarterly|q|trimestral",
    "fortnightly": r"双周度?|fortnightly",
    "twice-monthly": r"半月度?|semi-?monthly",
    "half-yearly": r"半年度?|half-yearly|semi-?annual|semestral",
    "yearly": r"年度?|yearly|annual|a|anual",
}


def is_header_word(word: re.Pattern[str], cell: Any) -> bool:
    """Tell whether the cell is that word, apart from punctuation and a remark in brackets."""
    if not isinstance(cell, str) or not 0 < len(cell) < 60:
        return False
    return bool(word.fullmatch(re.sub(r"\(.*\)|[_:.#<>-]", "", normalised(cell))))


def frequency_named(cell: Any) -> Frequency | None:
    """Read the frequency that a cell names."""
    return next((name for name, word in _FREQUENCIES.items() if re.fullmatch(word, text(cell).lower())), None)


def is_unit(cell: str) -> bool:
    """Tell whether the cell holds a unit and nothing else, as "($/mt)" and "元/吨" do."""
    if re.fullmatch(r"[(（][^()（）]*[)）]", cell):
        return not _GRADE.search(cell)
    rest = _UNIT_TEXT.sub("", cell)
    return rest != cell and bool(re.fullmatch(r"[万亿千美]*|(US|R)?\s*(/\s*\w{0,6})?", rest.strip()))


def unit_within(name: str) -> str | None:
    """Find the unit that ends a name such as "Close (USD/t)", or that a title states as "Unit: USD/t"."""
    if stated := re.search(r"(?:单位|\bunits?|unidade)\s*[:：]\s*([^\s,;，；)）]+)", name[:300], re.IGNORECASE):
        return stated[1]
    ending = re.search(r"(?:\s*[(（\[][^()（）\[\]]+[)）\]])+$", name[-80:])
    parts = re.split(r"[()（）\[\]]", ending[0]) if ending else []
    # In "(62% Fe, USD/t)", the unit follows a grade.
    parts = [piece for part in parts for piece in (re.split(r"[,，;；]", part) if _GRADE.search(part) else [part])]
    return next((part.strip() for part in reversed(parts) if _UNIT_TEXT.search(part) and not _GRADE.search(part)), None)
