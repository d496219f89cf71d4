"""Checkpoints of a tagging job, and the journal of the documents tagged so far."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from pharmatag.errors import PharmatagError
from pharmatag.tagging.summary import PredictionCounts
from pharmatag.utils.atomic import write_atomically

_COMMIT_INTERVAL_SECONDS = 0.5
_RESTART_ADVICE = (
    "delete the work directory (as `pharmatag tag --restart` does), "
    "or specify a different output path"
)

Settings = Mapping[str, object]  # everything other than the input that determines the output


def make_mismatch_error(directory: Path, setting_name: str) -> PharmatagError:
    """Return the error for a work directory whose job had another value of `setting_name`."""
    return PharmatagError(
        f"work directory {directory} contains unfinished output from another {setting_name}; "
        f"{_RESTART_ADVICE}"
    )


def save_checkpoint(path: Path, settings: Settings, state: object) -> None:
    """Atomically write `settings` and the dataclass `state` to `path`."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(orjson.dumps({"job": settings, "state": state}))


def load_checkpoint[State](path: Path, settings: Settings, state_type: type[State]) -> State:
    """Return the state at `path`. Raise PharmatagError if it is corrupt or `settings` differ."""
    try:
        checkpoint = orjson.loads(path.read_bytes())
        if changed_keys := [key for key in settings if checkpoint["job"][key] != settings[key]]:
            raise make_mismatch_error(path.parent, " and ".join(changed_keys))
        return TypeAdapter(state_type).validate_python(checkpoint["state"])
    except ValueError, KeyError, TypeError:
        raise PharmatagError(f"checkpoint {path} is corrupt; {_RESTART_ADVICE}") from None


@dataclass(frozen=True)
class JournalState:
    """The extent of the input that has been tagged, and of the journal files that store it."""

    chunk_count: int = 0
    input_digest: str = ""  # the hash of the first `chunk_count` chunks
    byte_counts: tuple[int, int] = (0, 0)  # the sizes of the tagged file and the rejects file
    prediction_counts: PredictionCounts = field(default_factory=PredictionCounts)


class Journal:
    """Append-only files of tagged and rejected records, whose uncommitted bytes are discarded."""

    def __init__(self, directory: Path, settings: Settings) -> None:
        self.tagged_path, self.rejects_path = self._paths = (
            directory / "tagged",
            directory / "rejects",
        )
        self._checkpoint_path, self._settings = directory / "progress.json", settings
        self.state = self._recover_state()
        for path, byte_count in zip(self._paths, self.state.byte_counts, strict=True):
            if path.exists():
                os.truncate(path, byte_count)
        self._last_commit_time = time.monotonic()

    def append_chunk(
        self, tagged_lines: bytes, reject_lines: bytes, input_digest: str, counts: PredictionCounts
    ) -> None:
        """Append one chunk's output, and commit if `_COMMIT_INTERVAL_SECONDS` have elapsed."""
        byte_counts = []
        for path, content, offset in zip(
            self._paths, (tagged_lines, reject_lines), self.state.byte_counts, strict=True
        ):
            try:
                with path.open("ab") as file:
                    if file.tell() != offset:
                        raise OSError(None, "another process changed its size")
                    byte_counts.append(offset + file.write(content))
            except OSError as error:
                raise PharmatagError(
                    f"file {path} cannot be written: {error.strerror}; "
                    "fix the cause and run the same command to resume"
                ) from None
        self.state = JournalState(
            self.state.chunk_count + 1,
            input_digest,
            (byte_counts[0], byte_counts[1]),
            self.state.prediction_counts + counts,
        )
        if time.monotonic() - self._last_commit_time > _COMMIT_INTERVAL_SECONDS:
            self.commit_state()

    def commit_state(self) -> None:
        """Flush the journal files to disk, then record their sizes in the checkpoint."""
        for path in self._paths:
            with path.open("ab") as file:
                os.fsync(file.fileno())
        save_checkpoint(self._checkpoint_path, self._settings, self.state)
        self._last_commit_time = time.monotonic()

    def _recover_state(self) -> JournalState:
        # A checkpoint without `tagged_path` remains if a job is killed after renaming that file.
        if self._checkpoint_path.exists() and self.tagged_path.exists():
            state = load_checkpoint(self._checkpoint_path, self._settings, JournalState)
            if all(
                path.exists() and path.stat().st_size >= byte_count
                for path, byte_count in zip(self._paths, state.byte_counts, strict=True)
            ):
                return state
        self._checkpoint_path.unlink(missing_ok=True)
        return JournalState()
