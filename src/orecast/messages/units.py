"""Prices, quantities and sums of money with their units, all derived from the unit of the price.

A price in CNY/t makes quantities tonnes and money yuan, which Chinese counts in 万 and 亿. Words that are not known
here stay as the user wrote them, and a unit that is no money for a quantity, such as % or kg/t, gives neither.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from orecast.messages import figure, language, translate

# By their key in units.toml: other ways to write each, in lower case.
_CURRENCIES = {
    "cny": "元|人民币|人民币元|元人民币|rmb|yuan|¥|￥",
    "usd": r"美元|美金|us\$|\$|(us |u\.s\. )?dollars?",
    "us_cents": r"美分|usc|usd?¢|(us|u\.s\.) cents?",
    "eur": "欧元|€|euros?",
    "gbp": "英镑|£",
    "jpy": "日元|yen",
    "brl": r"雷亚尔|r\$",
    "myr": "林吉特|令吉",
}
_QUANTITIES = {
    "t": "吨|公吨|mt|tonnes?|metric tons?",
    "wmt": "湿吨",
    "dmt": "干吨",
    "kg": "千克|公斤|kilograms?",
    "g": "克|grams?",
    "bbl": "桶|barrels?",
    "bu": "蒲式耳|bushels?",
    "lb": "磅|pounds?",
    "oz": "盎司|ounces?",
    "gal": "加仑|gallons?",
    "m3": "立方米|m³",
    "mmbtu": "百万英热|million btu",
}
# Money that is not listed above: a currency's code, cents, or a multiple such as 万元.
_OTHER_MONEY = re.compile(r"[A-Z]{3}|.*[元币镑]|(?i:cents?)|¢")
# As in "元/吨（含税）". It is true of the price, and not of a quantity.
_REMARK = re.compile(r"\s*[(（].*")
# The steps in which Chinese counts money, the largest first.
_MYRIADS = {"units.hundred_million": 1e8, "units.ten_thousand": 1e4}


@dataclass(frozen=True)
class Units:
    """The units that go with one price. Each is put into the language in use when it is asked for."""

    # The price's unit as the study or its file gives it, or nothing.
    stated: str = ""

    @property
    def of_price(self) -> str:
        """The price's own unit."""
        remark = "".join(_REMARK.findall(self.stated))
        return f"{self.of_money}/{self._per}{remark}" if self.of_money else self.stated

    @property
    def of_money(self) -> str:
        """The unit of a price times a quantity, or nothing."""
        return _named(_parts(self.stated)[0], _CURRENCIES)

    @property
    def of_quantity(self) -> str:
        """The unit in which goods are counted, or nothing. Of a price for 50 kg, it is "× 50 kg"."""
        per = self._per
        return f"× {per}" if per[:1].isdigit() else per

    @property
    def _per(self) -> str:
        """What the price is for."""
        return _named(_parts(self.stated)[1], _QUANTITIES)

    def price(self, text: str) -> str:
        """Put the unit after a price that is already written."""
        return f"{text} {self.of_price}".strip()

    def quantity(self, value: float) -> str:
        """Write a quantity with its unit."""
        return f"{amount(value)} {self.of_quantity}".strip()

    def money(self, value: float) -> str:
        """Write a sum of money with its unit. A sum of US cents is given in dollars."""
        currency = _key(_parts(self.stated)[0], _CURRENCIES)
        if currency == "us_cents":
            return Units("USD/t").money(value / 100)
        for key, size in _MYRIADS.items() if currency and language() == "zh" else ():
            # Judged after rounding, so that 99,999,999 is 1 亿 and not 10,000 万.
            if abs(float(f"{value:.4g}")) >= size:
                # Four digits, of which at most two follow the point.
                count = round(value / size, min(2, max(0, 3 - int(math.log10(max(abs(value / size), 1))))))
                return translate(key, number=figure(count).replace("-", "−"), unit=self.of_money)
        return f"{amount(value)} {self.of_money}".strip()

    def counted(self, value: float) -> "Measure":
        """Give a quantity with all its digits, as a value of a `Message`."""
        return Measure(value, self, is_price=False)

    def quoted(self, value: float) -> "Measure":
        """Give a price with all its digits, as a value of a `Message`."""
        return Measure(value, self, is_price=True)


@dataclass(frozen=True)
class Measure:
    """A price or a quantity whose unit is not yet put into a language."""

    value: float
    units: Units
    is_price: bool

    def __str__(self) -> str:
        return f"{figure(float(self.value))} {self.units.of_price if self.is_price else self.units.of_quantity}".strip()


@cache
def _parts(stated: str) -> tuple[str, str]:
    """Split a unit into its money and what that is paid for. Any other unit, or an exchange rate, has neither."""
    parts = [part.strip() for part in re.split(r"(?i)[/／每]| per ", _REMARK.sub("", stated))]
    if len(parts) != 2:
        return "", ""
    money, per = parts
    is_money = _key(money, _CURRENCIES) or _OTHER_MONEY.fullmatch(money)
    is_rate = _key(per, _CURRENCIES)
    return (money, per) if is_money and per and not is_rate else ("", "")


def _key(word: str, known: Mapping[str, str]) -> str | None:
    """Find the key in units.toml of a word, however it is written."""
    return next((key for key, others in known.items() if re.fullmatch(f"{key}|{others}", word.lower())), None)


def _named(word: str, known: Mapping[str, str]) -> str:
    """Put a known word into the language in use."""
    return translate(f"units.{key}") if (key := _key(word, known)) else word


def unit_word(word: str) -> str:
    """Put a lone currency or quantity, such as 元 or "tonnes", into the language in use."""
    return _named(word, _CURRENCIES | _QUANTITIES)


def amount(value: float) -> str:
    """Write a quantity or a sum of money: whole, or to three digits if it is small."""
    if math.isnan(value):
        return "–"
    rounded = round(value, 0) if abs(value) >= 100 else float(f"{round(value, 6):.3g}")
    return f"{rounded + 0.0:,.15g}".replace("-", "−")
