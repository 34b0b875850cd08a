"""The result that Python users get, which shows itself in a notebook."""

from dataclasses import dataclass, fields
from html import escape
from typing import Any

import pandas as pd

from orecast.backtest.result import Result
from orecast.messages import Language, language, translate, use_language
from orecast.report.words import headline


@dataclass(frozen=True, repr=False)
class ShownResult(Result):
    """Altair is imported only when something is drawn."""

    lang: Language = "en"

    @classmethod
    def of(cls, result: Result) -> "ShownResult":
        """Wrap a result, in the language now in use."""
        return cls(**{field.name: getattr(result, field.name) for field in fields(Result)}, lang=language())

    @property
    def quality(self) -> pd.DataFrame:
        """What was found wrong with the data, in the run's language."""
        with use_language(self.lang):
            return super().quality

    @property
    def charts(self) -> dict[str, Any]:
        """The report's charts by name, as Altair objects."""
        from orecast.report.charts import every_chart
        from orecast.report.drawing import as_altair

        with use_language(self.lang):
            title = {"title": translate("report.simulated")} if self.study.simulated else {}
            size = {"width": 600, "height": 300}
            return {name: as_altair(chart).properties(**size, **title) for name, chart in every_chart(self).items()}

    def __repr__(self) -> str:
        with use_language(self.lang):
            return "\n".join(headline(self))

    def _repr_html_(self) -> str:
        """Show the report in a frame, so that its styles and the notebook's leave each other alone."""
        from orecast.report.files import render_html, report_parts

        with use_language(self.lang):
            page = render_html(self, report_parts(self), links=False)
        return f'<iframe sandbox srcdoc="{escape(str(page))}" style="width:100%;height:760px;border:0"></iframe>'
