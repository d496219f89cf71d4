"""Preparation of the text, tokens and vectors that all systems share."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

from benchmarks.context import CORPUS
from benchmarks.processes import BIN_DIRECTORY
from benchmarks.timing import write_records
from pharmatag.document import Document, collect_labels
from pharmatag.embeddings.table import VectorTable
from pharmatag.formats import jsonl
from pharmatag.formats.reading import read
from pharmatag.text.bio import decode_tags, encode_tags
from pharmatag.text.sentences import split_sentences
from pharmatag.text.tokens import tokenize
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params
from pharmatag.workflow.template import create_study


def build_study(study_directory: Path, data_directory: Path) -> None:
    """Build the corpora and vectors of the offline preset in `study_directory`."""
    if not study_directory.exists():
        create_study(study_directory, "offline", data_directory)
    command = [BIN_DIRECTORY / "snakemake", "--cores", "2", "corpora", "vectors"]
    subprocess.run(command, cwd=study_directory, stdout=sys.stderr, check=True)


def write_inputs(
    work_directory: Path, study_directory: Path, data_directory: Path
) -> dict[str, int]:
    """Write the datasets and Flair's inputs to `work_directory`; return the token counts."""
    datasets = {
        name: list(
            jsonl.load_documents(study_directory / paths.get_split_path("nlnde", CORPUS, name))
        )
        for name in ("train", "dev", "test")
    }
    # The test split's text is used only for timing, and its annotations are discarded.
    datasets["corpus"] = [Document(d.id, d.text) for split in datasets.values() for d in split]
    del datasets["test"]
    for name, documents in datasets.items():
        write_records(_iter_sentence_records(documents), work_directory / f"{name}-words.jsonl")
    archive_paths = sorted((data_directory / "spanish-text").glob("*.zip"))
    datasets["archives"] = [d for path in archive_paths for d in read(path, annotations=False)]
    for name, documents in datasets.items():
        jsonl.save_documents(documents, work_directory / f"{name}.jsonl")

    recipe = Params.from_file(study_directory / paths.PARAMS).get_recipe("s2")
    config = recipe.model.model_dump() | recipe.training.model_dump()
    write_records([config], work_directory / "s2-config.json")
    words = tokenize([document.text for document in datasets["corpus"]]).words
    table_paths = (
        study_directory / paths.get_vectors_path("nlnde", n) for n in recipe.model.vectors
    )
    matrix = np.hstack([VectorTable.open(path).lookup(words) for path in table_paths])
    vectors = KeyedVectors(matrix.shape[1])
    vectors.add_vectors(words, matrix)
    vectors.save_word2vec_format(str(work_directory / "vectors.bin"), binary=True)
    return {name: len(tokenize([d.text for d in dataset])) for name, dataset in datasets.items()}


def _iter_sentence_records(documents: Sequence[Document]) -> Iterator[dict[str, object]]:
    """Yield the words of each sentence, and its entities as token ranges."""
    tokens, labels = tokenize([document.text for document in documents]), collect_labels(documents)
    tags = encode_tags(documents, tokens, labels)
    for sentence_start, sentence_end in pairwise(split_sentences(tokens).tolist()):
        spans = np.column_stack(decode_tags(tags[sentence_start:sentence_end])).tolist()
        entities = [(start, end, labels[label_index]) for start, end, label_index in spans]
        yield {"words": tokens.get_forms(sentence_start, sentence_end), "entities": entities}
