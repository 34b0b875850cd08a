"""What a topic adds to the report, and filling its templates. The page, workbook and folder are made from parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from orecast.messages import language, translate
from orecast.messages.units import Units
from orecast.report import drawing
from orecast.report.text import DASH, arrow, day, exact, number, p_value, percent, price, way

# The first screen's questions, in the order that they are answered.
Topic = Literal["warnings", "action", "trust", "drivers", "changed", "last_call", "trouble"]
TOPICS = get_args(Topic)

# The columns that have a unit.
QUANTITIES = {"order", "bought", "sold", "used", "stock", "quantity"}
MONEY = {
    *("spend", "spend_at_risk", "value_at_risk", "expected_shortfall"),
    *("saved_on_market", "saved_on_month", "saved_on_plan"),
}
PRICES = {"forecast_price", "deal_price", "saving"}


@dataclass(frozen=True)
class Card:
    """One answer on the first screen, in plain sentences. Cards of one topic are joined."""

    topic: Topic
    lines: Sequence[str]
    # Shown only when no other part answers its topic.
    stand_in: bool = False


@dataclass(frozen=True)
class Deferred:
    """A template that is filled only when a page takes it in, since its charts take long to draw."""

    template: str
    values: Mapping[str, Any]

    def __html__(self) -> str:
        return render(self.template, **self.values)


@dataclass(frozen=True)
class Section:
    """A section for the analyst, below the first screen."""

    anchor: str
    title: str
    body: Markup | Deferred


@dataclass(frozen=True)
class Part:
    """Cards with no lines, sections with no body and sheets with no rows are left out."""

    cards: Sequence[Card] = ()
    sections: Sequence[Section] = ()
    # By the sheet's title. A column named in columns.toml gets its heading from there.
    sheets: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    # By file name. None removes what an earlier run wrote.
    files: Mapping[str, bytes | None] = field(default_factory=dict)


TEMPLATES = Environment(
    loader=PackageLoader("orecast.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
FORMATS: dict[str, Callable[..., str]] = {
    form.__name__: form for form in (number, exact, price, percent, p_value, day, arrow, way)
}


def render(template: str, /, **values: Any) -> Markup:
    """Fill a template."""
    return Markup(TEMPLATES.get_template(template).render(**values).strip())


def heading(column: str) -> str:
    """Give a column's heading. One that the catalogue does not name is its own."""
    try:
        return translate(f"columns.{column}")
    except KeyError:
        return column


def unit_of(column: str, units: Units) -> str:
    """Give the unit of a column of quantities, money or the target's prices, and of any other nothing."""
    if column in QUANTITIES:
        return units.of_quantity
    return units.of_money if column in MONEY else units.of_price if column in PRICES else ""


def with_unit(title: str, unit: str) -> str:
    """Put a unit after a title or a heading, if there is one."""
    return translate("report.aside", name=title, text=unit) if unit else title


def table(
    frame: pd.DataFrame, formats: Mapping[str, str | tuple], strong: str | None = None, units: Units | None = None
) -> Markup:
    """Render the columns named in `formats`, each as "text", "figures" in words, "percent" or ("price", tick).

    `strong` names a column that is true in the rows to set in bold. With `units`, the headings name them.
    """
    cells = [[_cell(value, form) for value in frame[name]] for name, form in formats.items()]
    return render(
        "table.html",
        headings=[with_unit(heading(name), unit_of(name, units or Units())) for name in formats],
        kinds=["text" if form == "text" else "date" if form == "day" else "num" for form in formats.values()],
        rows=list(zip(*cells, strict=True)),
        strong=list(frame[strong]) if strong else [False] * len(frame),
    )


def _cell(value: Any, form: str | tuple) -> object:
    """Write one cell in its format."""
    if form in ("text", "figures"):
        return DASH if pd.isna(value) else value
    name, *arguments = (form,) if isinstance(form, str) else form
    return FORMATS[name](value, *arguments)


def _svg(chart: drawing.Chart) -> Markup:
    """Render a chart from within a template."""
    return drawing.svg(chart)


TEMPLATES.filters.update(FORMATS, svg=_svg)
TEMPLATES.globals.update(translate=translate, language=language, table=table, heading=heading, with_unit=with_unit)
