"""Parsing of `--set KEY=VALUE`."""

from typing import NamedTuple

from pydantic import JsonValue
from ruamel.yaml import YAML, YAMLError

from pharmatag.config.model import ModelConfig
from pharmatag.errors import PharmatagError

_PARAMS_PREFIX_LENGTH = 2  # "families.fast" or "runs.best", as a key is written in params.yaml


class Override(NamedTuple):
    """A new value for one key of a recipe."""

    section: str
    key: str
    value: JsonValue


def parse_override(argument: str) -> Override:
    """Parse `[SECTION.]KEY=VALUE`. Only the keys of the encoder require their section."""
    path, _, yaml_value = argument.partition("=")
    *prefix, key = path.split(".")
    if prefix and prefix[0] in ("families", "runs"):
        prefix = prefix[_PARAMS_PREFIX_LENGTH:]
    section = "model" if key in ModelConfig.model_fields else "training"
    if prefix not in ([], [section], ["encoder"]):
        raise PharmatagError(f"--set {path}: expected {key}, {section}.{key} or encoder.{key}")
    try:
        return Override(prefix[0] if prefix else section, key, YAML(typ="safe").load(yaml_value))
    except YAMLError:
        raise PharmatagError(f"--set {path}: {yaml_value!r} is not valid YAML") from None
