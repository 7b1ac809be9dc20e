"""Records that check their own fields, and say what is wrong in one line."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from prunebench.errors import ConfigError, unknown


class Validated(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def of(cls, values: Mapping[str, Any], where: str) -> Self:
        """Validate, and turn the first fault into one readable line."""
        for name in values.keys() - cls.model_fields.keys():
            raise unknown(f"{where} parameter", name, cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise ConfigError(f"{where}: {first_fault(error)}") from None


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    reason = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "missing":
        return f"{field} is required"
    return f"{field}={str(fault['input'])[:80]} is not valid: {reason}" if field else reason
