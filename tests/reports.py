"""Running a small study, and reading its report as a browser would."""

import re
from html import unescape

from markets import led_market, study_of

import orecast


def in_tens(count=420):
    """`price` follows `leader`, and moves in tens."""
    market = led_market(count) * 3
    return market.assign(price=market.price.round(-1))


def run(market, models="ridge", lang="en", out=None, as_of=None, **keys):
    return orecast.run(study_of(market, **keys), data=market, models=models, lang=lang, out=out, as_of=as_of)


def text_of(page):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", str(page), flags=re.S)).split())


def first_screen(page):
    return text_of(str(page).partition("<nav")[0])


def sections(page):
    return re.findall(r'<section id="([\w-]+)"', str(page))
