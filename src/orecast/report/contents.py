"""The parts of a report, in the order of its sections."""

from collections.abc import Sequence

from orecast.pipeline.result import Result
from orecast.report.parts import Part


def report_parts(result: Result, extra: Sequence[Part] = ()) -> list[Part]:
    """`extra` holds what a result alone cannot tell, such as the live record."""
    return [
        *extra,
    ]
