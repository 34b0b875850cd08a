"""Filling templates, with the number formats and tables that every page shares."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from orecast.messages import language, say
from orecast.report import numbers

TEMPLATES = Environment(
    loader=PackageLoader("orecast.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
FORMATS: dict[str, Callable[..., str]] = {
    name: getattr(numbers, name) for name in ("number", "exact", "price", "percent", "p_value", "day", "arrow", "way")
}


def render(template: str, /, **values: Any) -> Markup:
    return Markup(TEMPLATES.get_template(template).render(**values).strip())


def heading(column: str) -> str:
    """A column that the catalogue does not name is its own heading."""
    try:
        return say(f"columns.{column}")
    except KeyError:
        return column


def table(frame: pd.DataFrame, formats: Mapping[str, str | tuple], strong: str | None = None) -> Markup:
    """The columns named in `formats`, each as "text", "figures" already in words, "percent" or ("price", tick).

    `strong` names a column that is true in the rows to set in bold.
    """
    cells = [[_cell(value, form) for value in frame[name]] for name, form in formats.items()]
    return render(
        "table.html",
        headings=[heading(name) for name in formats],
        kinds=["text" if form == "text" else "date" if form == "day" else "num" for form in formats.values()],
        rows=list(zip(*cells, strict=True)),
        strong=list(frame[strong]) if strong else [False] * len(frame),
    )


def _cell(value: Any, form: str | tuple) -> object:
    if form in ("text", "figures"):
        return numbers.DASH if pd.isna(value) else value
    name, *arguments = (form,) if isinstance(form, str) else form
    return FORMATS[name](value, *arguments)


def _svg(chart: Any) -> Markup:
    # Pages with no chart, such as most of the web app's, never pay for importing Altair.
    from orecast.report.drawing import svg

    return svg(chart)


TEMPLATES.filters.update(FORMATS, svg=_svg)
TEMPLATES.globals.update(say=say, language=language, table=table, heading=heading)
