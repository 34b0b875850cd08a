"""What every table of a study file has in common."""

from pydantic import BaseModel, ConfigDict


class Keys(BaseModel):
    """A frozen table of keys, in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
