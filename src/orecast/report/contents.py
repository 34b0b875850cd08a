"""The parts of a report, in the order of its sections."""

from collections.abc import Sequence

from orecast.pipeline.result import Result
from orecast.report.backtest import backtest_part
from orecast.report.decisions import decisions_part
from orecast.report.drivers import drivers_part
from orecast.report.members import members_part
from orecast.report.outlook import outlook_part
from orecast.report.parts import Part
from orecast.report.provenance import provenance_part


def report_parts(result: Result, extra: Sequence[Part] = ()) -> list[Part]:
    """`extra` holds what a result alone cannot tell, such as the live record."""
    return [
        outlook_part(result),
        decisions_part(result),
        *extra,
        backtest_part(result),
        drivers_part(result),
        members_part(result),
        provenance_part(result),
    ]
