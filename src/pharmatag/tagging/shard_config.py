"""The `snakemake tag --config` settings of a sharded job, and the paths of its work files."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pharmatag.config.base import BaseConfig
from pharmatag.errors import PharmatagError
from pharmatag.formats.writing import resolve_output_format
from pharmatag.tagging.output import get_rejects_path
from pharmatag.tagging.validation import check_output_path, parse_thresholds
from pharmatag.utils.atomic import STANDARD_STREAM, check_paths_disjoint

# Snakemake parses a numeric column name as a number.
ColumnName = Annotated[str, Field(strict=False, coerce_numbers_to_str=True)]

_MAX_SHARDS = 500  # all shard files are open at once, and a common descriptor limit is 1,024


def _parse_threshold_setting(value: object) -> dict[str, float]:
    """Parse a mapping, a list, or comma-separated values of the form `P` or `LABEL=P`."""
    if isinstance(value, dict):
        value = [f"{label}={probability}" for label, probability in value.items()]
    return parse_thresholds(map(str, value) if isinstance(value, list) else str(value).split(","))


class ShardedJobConfig(BaseConfig):
    """The arguments of `pharmatag tag`, and the shard count `shards`."""

    model: str
    notes: str
    out: str
    shards: Annotated[int, Field(ge=1, le=_MAX_SHARDS)]
    to: str | None = None
    format: str | None = None
    text_field: ColumnName | None = None
    id_field: ColumnName | None = None
    encoding: ColumnName | None = None
    threshold: Annotated[dict[str, float], BeforeValidator(_parse_threshold_setting)] | None = None
    precision: Literal["auto", "float32"] = "auto"

    def check_paths(self) -> None:
        """Raise PharmatagError if an input is missing or the output cannot be written."""
        if STANDARD_STREAM in (Path(self.notes), Path(self.out)):
            raise PharmatagError("notes and out cannot be `-` in a sharded job; specify file paths")
        for key, path in {"model": self.model, "notes": self.notes}.items():
            if not Path(path).exists():
                raise PharmatagError(f"{key} path {path} does not exist")
        check_output_path(
            Path(self.out),
            resolve_output_format(Path(self.out), self.to),
            input_path=Path(self.notes),
            model_directory=Path(self.model),
        )
        check_paths_disjoint(Path(self.notes), self.work_directory)

    @property
    def work_directory(self) -> Path:
        """The work directory, `OUTPUT.shards`."""
        return Path(f"{Path(self.out).resolve()}.shards")

    @property
    def manifest_path(self) -> Path:
        """The checkpoint of the split step. The shard files are valid only if it exists."""
        return self.work_directory / "manifest.json"

    @property
    def rejects_path(self) -> Path:
        """The list of rejected records that accompanies the output."""
        return get_rejects_path(Path(self.out))

    def get_input_path(self, shard_index: int) -> Path:
        """Return the path of the untagged documents of shard `shard_index`."""
        return self.work_directory / f"notes-{shard_index}.jsonl"

    def get_tagged_path(self, shard_index: int) -> Path:
        """Return the path of the tagged documents of shard `shard_index`."""
        return self.work_directory / f"tagged-{shard_index}.jsonl"

    def get_counts_path(self, shard_index: int) -> Path:
        """Return the path of the prediction counts of shard `shard_index`."""
        return self.work_directory / f"counts-{shard_index}.json"

    def find_unfinished_shards(self) -> list[int]:
        """Return the indices of the shards that lack a valid tagged file or its counts."""
        return [
            index
            for index in range(self.shards)
            if not (
                self.manifest_path.exists()
                and self.get_tagged_path(index).exists()
                and self.get_counts_path(index).exists()
            )
        ]
