"""The process that draws the charts."""

import sys

import pandas as pd
import pytest

from orecast.messages import translate
from orecast.report import drawing, renderer


def dots(name):
    return drawing.marks(pd.DataFrame({"name": [name]}), "point", {"y": drawing.categories("name")})


def test_a_renderer_that_was_killed_is_started_again():
    process = renderer.start()
    process.kill()
    process.wait()
    assert "重废\u2028" in drawing.svg(dots("重废\u2028x"))


def test_a_renderer_that_cannot_run_costs_only_the_chart_and_only_for_now(monkeypatch):
    renderer.stop()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", "no-such-python")
        assert translate("output.no_chart") in drawing.svg(dots("lost"))
    assert ">lost<" in drawing.svg(dots("lost"))


def test_a_faulty_chart_is_an_error_and_the_next_is_drawn():
    with pytest.raises(ValueError, match="Vega"):
        drawing.svg({"layer": 3})
    assert ">next<" in drawing.svg(dots("next"))
