"""Every model by name. A preset is the same code with other settings."""

from orecast.models.base import Model
from orecast.models.no_change import NoChange
from orecast.models.ridge import Ridge

MODELS: dict[str, Model] = {
    "no-change": NoChange(),
    "ridge": Ridge(),
}
