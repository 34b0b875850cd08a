"""Every model by name. A preset is the same code with other settings."""

from orecast.models.arima import Arima
from orecast.models.base import Model
from orecast.models.no_change import NoChange
from orecast.models.pca_bp import PcaBp
from orecast.models.ridge import Ridge

MODELS: dict[str, Model] = {
    "no-change": NoChange(),
    "ridge": Ridge(),
    "pca-bp": PcaBp(),
    "pca-bp-published": PcaBp(form="levels", hidden=tuple(range(2, 11)), decay=0, epochs=1000),
    "arima": Arima(),
    "arima-published": Arima(form="levels"),
}
