"""report.html: one file that needs no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from orecast.messages import language, say
from orecast.pipeline.result import Result
from orecast.report.words import headline

TEMPLATES = Environment(loader=PackageLoader("orecast.report"), autoescape=True, undefined=StrictUndefined)


def render_html(result: Result) -> str:
    page = TEMPLATES.get_template("report.html")
    return page.render(result=result, lines=headline(result), say=say, language=language())
