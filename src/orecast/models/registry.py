"""Every model by name. A preset is the same code with other settings."""

from orecast.models.arima import Arima
from orecast.models.base import Model
from orecast.models.chronos import Chronos
from orecast.models.mla import DA_RNN, SEQ2SEQ, Mla
from orecast.models.neural import published
from orecast.models.no_change import NoChange
from orecast.models.pca_bp import PcaBp
from orecast.models.recurrent import Recurrent
from orecast.models.ridge import Ridge
from orecast.models.sticky import Sticky
from orecast.models.tcn import Tcn
from orecast.models.tcn_attention import TcnAttention
from orecast.models.trees import Trees

MODELS: dict[str, Model] = {
    "no-change": NoChange(),
    "ridge": Ridge(),
    "trees": Trees(),
    "sticky": Sticky(),
    "pca-bp": PcaBp(),
    "pca-bp-published": PcaBp(form="levels", hidden=tuple(range(2, 11)), decay=0, epochs=1000, min_gradient=1e-7),
    "arima": Arima(),
    "arima-published": Arima(form="levels"),
    "tcn": Tcn(),
    "tcn-published": published(Tcn(), starts=4),
    "tcn-attention": TcnAttention(),
    "tcn-attention-published": published(TcnAttention(), starts=4),
    "lstm": Recurrent(),
    "lstm-published": published(Recurrent(), window=33, starts=1),
    "gru": Recurrent(cell="gru"),
    "gru-published": published(Recurrent(cell="gru"), window=33, starts=1),
    "mla": Mla(),
    "mla-published": published(Mla(), starts=1, epochs=30, learning_rate=0.005),
    "seq2seq": SEQ2SEQ,
    "seq2seq-published": published(SEQ2SEQ, starts=1, epochs=30, learning_rate=0.005),
    "da-rnn": DA_RNN,
    "da-rnn-published": published(DA_RNN, starts=1, epochs=30, learning_rate=0.005),
    "chronos": Chronos(),
}
