"""Pseudo-labelling of unlabelled text by a teacher model."""

import shutil
from itertools import batched
from pathlib import Path

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.formats import jsonl
from pharmatag.inference.predictor import Predictor
from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.progress import ProgressBar

_DOCUMENTS_PER_CHUNK = 100


def write_pseudo_labels(
    teacher: ModelArtifact,
    input_path: Path,
    output_path: Path,
    checkpoint_directory: Path,
    device: str = "cpu",
) -> None:
    """Tag the JSON Lines file `input_path`, resuming from the chunks in `checkpoint_directory`."""
    predictor = Predictor(teacher, "auto", device)
    chunk_paths: list[Path] = []
    with ProgressBar(unit=" documents", leave=False, disable=None) as progress_bar:
        for chunk in batched(jsonl.load_documents(input_path), _DOCUMENTS_PER_CHUNK):
            chunk_paths.append(checkpoint_directory / f"{len(chunk_paths)}.jsonl")
            if not chunk_paths[-1].exists():
                documents = teacher.tokenize_documents(chunk)
                jsonl.save_documents(predictor.predict(documents), chunk_paths[-1])
            progress_bar.update(len(chunk))
    with write_atomically(output_path) as temporary_path, temporary_path.open("wb") as file:
        file.writelines(path.read_bytes() for path in chunk_paths)
    shutil.rmtree(checkpoint_directory, ignore_errors=True)
