"""The base class of validated configuration."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pharmatag.errors import PharmatagError

Probability = Annotated[float, Field(ge=0, lt=1)]

_ERROR_MESSAGES = {"extra_forbidden": "no such key", "missing": "missing"}


class BaseConfig(BaseModel):
    """An immutable model that rejects unknown keys and does not coerce types."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Parse and validate the YAML file `path`."""
        from ruamel.yaml import YAML, YAMLError  # deferred, because tagging reads no YAML

        try:
            return cls.parse(YAML(typ="safe").load(path), str(path))
        except YAMLError as error:
            raise PharmatagError(f"{path}: the file is not valid YAML: {error}") from None

    @classmethod
    def parse(cls, values: object, origin: str) -> Self:
        """Validate `values`. Each line of the error names `origin` and one invalid key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            lines = []
            for details in error.errors():
                key = ".".join(map(str, details["loc"]))
                message = _ERROR_MESSAGES.get(details["type"], details["msg"])
                lines.append(": ".join(filter(None, (origin, key, message))))
            raise PharmatagError("\n".join(lines).replace("Value error, ", "")) from None
