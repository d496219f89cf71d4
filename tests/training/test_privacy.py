import json

import numpy as np
import pytest
from factories import load_english_split, parse_markup
from typer.testing import CliRunner

import pharmatag
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.cli.main import app
from pharmatag.embeddings.subword_hashing import hash_words
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl

OPTIONS = ["--set", "max_epochs=1", "--set", "min_epoch_steps=2", "--set", "lstm_width=8"]


def train_with_cli(documents, directory, *options):
    corpus, output = directory / "corpus.jsonl", directory / "model"
    jsonl.save_documents(documents, corpus)
    arguments = ["train", corpus, "--dev", corpus, "--out", output, *OPTIONS, *options]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return output


@pytest.fixture(scope="module", params=["fast", "s2"])
def model_directory(request, tmp_path_factory):
    frequent_markup = "Zorbalina Quexworth, MRN 48291736, took [warfarin|Drug] on day {}."
    rare_markup = "Xyzzyqk Xyzzyqk Xyzzyqk took [warfarin|Drug] on day {}."
    markups = [*map(frequent_markup.format, range(6)), *map(rare_markup.format, range(2))]
    documents = [*load_english_split("train"), *map(parse_markup, markups, "abcdefgh")]
    return train_with_cli(documents, tmp_path_factory.mktemp("private"), "--recipe", request.param)


def test_model_files_contain_no_readable_word(model_directory):
    content = b"".join(path.read_bytes() for path in model_directory.iterdir()).lower()
    for word in ("zorbalina", "quexworth", "48291736", "warfarin", "developed"):
        assert word.encode() not in content


def test_model_has_no_key_for_a_long_number_or_a_word_of_two_documents(model_directory):
    lexicon = ModelArtifact.load(model_directory).lexicon
    table = lexicon.tables["own"]
    keys = [lexicon.frequency_classes.keys, lexicon.case_masks.keys, table.index.keys]
    words = ["warfarin", "48291736", "Xyzzyqk", "xyzzyqk"]
    assert np.isin(hash_words(words), np.concatenate(keys)).tolist() == [True, False, False, False]
    # Only a hash collision can give one of the word's 22 n-grams a nonzero row.
    assert np.abs(table.lookup(["Xyzzyqk"])).mean() < np.abs(table.lookup(["warfarin"])).mean() / 4


def test_corpus_of_two_documents_trains_without_word_keys(tmp_path):
    documents = [parse_markup(f"Took [aspirin|Drug] {i} times.", str(i)) for i in range(2)]
    directory = train_with_cli(documents, tmp_path)
    assert not len(ModelArtifact.load(directory).lexicon.frequency_classes.keys)
    assert next(pharmatag.load(directory).tag(["TOOK ASPIRIN."])).sentences


def test_load_rejects_manifest_with_reordered_labels(model_directory):
    path = model_directory / "model.json"
    original_content = path.read_text()
    manifest = json.loads(original_content)
    path.write_text(json.dumps(manifest | {"labels": manifest["labels"][::-1]}))
    try:
        with pytest.raises(PharmatagError, match=r"model\.json: the file is corrupt"):
            pharmatag.load(model_directory)
    finally:
        path.write_text(original_content)
