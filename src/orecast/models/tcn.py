"""The temporal convolutional network of Zhang Hong's study of scrap steel prices.

It reads the target and the drivers that pass the Granger screen. The study's window of 33 rows holds the receptive
field of 31, which is all that the last step sees, so the window here is that field. Where the study has one output,
this has one for each of several steps ahead. The study trains again from the first weights of its best start; here
that would repeat the same fit, so the best start itself is kept.
"""

from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, model_validator

from orecast.features.inputs import Inputs
from orecast.messages import InputError
from orecast.models.neural import LONGEST_WINDOW, Neural

if TYPE_CHECKING:
    from orecast.models.networks.tcn import Convolutions


class Tcn(Neural):
    filters: int = Field(default=4, ge=1, le=256)
    kernel: int = Field(default=2, ge=1, le=8)
    dilations: tuple[Annotated[int, Field(ge=1, le=64)], ...] = Field(
        default=(1, 2, 4, 8, 1, 2, 4, 8), min_length=1, max_length=16
    )

    space: ClassVar[dict[str, tuple]] = {
        "learning_rate": (0.001, 0.005, 0.02),
        "dropout": (0.0, 0.1, 0.2, 0.3),
        "kernel": (2, 3),
        "dilations": ((1, 2, 4), (1, 2, 4, 8), (1, 2, 4, 8, 1, 2, 4, 8)),
        "filters": (4, 8),
    }

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        rows = 1 + (self.kernel - 1) * sum(self.dilations)
        if rows > LONGEST_WINDOW:
            raise InputError("networks.long_field", rows=rows, limit=LONGEST_WINDOW)
        return self

    def prior_votes(self, step: int) -> float:
        """Count twice, as the network that added most to ridge on the years before the backtests."""
        return 2 * super().prior_votes(step)

    def network(self, inputs: Inputs, outputs: int) -> "Convolutions":
        from orecast.models.networks.tcn import Convolutions

        series, features = self.max_drivers + 1, self.features(inputs)
        return Convolutions(series, features, outputs, self.filters, self.kernel, self.dilations)
