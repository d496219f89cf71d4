"""The Flair baseline, with the layer sizes, tokens and vectors of `s2`.

This script runs in the baselines' environment.
"""

import time
from pathlib import Path
from typing import Any

import torch
from flair.data import Corpus, Dictionary, Sentence
from flair.embeddings import CharacterEmbeddings, StackedEmbeddings, WordEmbeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer
from flair.trainers.plugins import TrainerPlugin, TrainingInterrupt

from benchmarks.timing import WARMUP_TEXT, dispatch_task, measure_seconds, read_records

BATCH_SIZES = (16, 32, 64, 128, 256)


class EpochTimer(TrainerPlugin):
    """Records the duration of each training epoch."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds: list[float] = []

    @TrainerPlugin.hook
    def before_training_epoch(self, **_: Any) -> None:
        self.start_time = time.perf_counter()

    @TrainerPlugin.hook
    def after_training_epoch(self, **_: Any) -> None:
        self.seconds.append(time.perf_counter() - self.start_time)


class EarlyStopping(TrainerPlugin):
    """Stops after `max_stale_epochs` epochs without a better dev F1, as pharmatag does."""

    def __init__(self, max_stale_epochs: int) -> None:
        super().__init__()
        self.max_stale_epochs = max_stale_epochs
        self.scores: list[float] = []

    @TrainerPlugin.hook
    def after_evaluation(self, validation_scores: tuple[float, ...], **_: Any) -> None:
        self.scores.append(validation_scores[0])
        if self.scores.index(max(self.scores)) < len(self.scores) - self.max_stale_epochs:
            raise TrainingInterrupt(f"dev F1 has not improved for {self.max_stale_epochs} epochs")


def load_sentences(path: Path, *, with_labels: bool) -> list[Sentence]:
    """Read the tokenized sentences in `path`, and their entities if `with_labels` is true."""
    sentences = []
    for record in read_records(path):
        sentences.append(sentence := Sentence(record["words"]))
        for start, end, label in record["entities"] if with_labels else ():
            sentence[start:end].add_label("ner", label)
    return sentences


def build_trainer(
    directory: Path, dev: list[Sentence] | None
) -> tuple[ModelTrainer, dict[str, Any]]:
    """Return the trainer of a new tagger, and the arguments of its training methods."""
    (config,) = read_records(directory / "s2-config.json")
    sentences = load_sentences(directory / "train-words.jsonl", with_labels=True)
    corpus = Corpus(train=sentences, dev=dev, sample_missing_splits=False)
    characters = Dictionary()
    for character in sorted(
        {c for sentence in sentences for token in sentence for c in token.text}
    ):
        characters.add_item(character)
    characters.save(directory / "flair-characters")
    embeddings = [
        CharacterEmbeddings(
            str(directory / "flair-characters"),
            char_embedding_dim=config["character_embedding_width"],
            hidden_size_char=config["character_width"] // 2,
        ),
        WordEmbeddings(str(directory / "vectors.bin")),
    ]
    tagger = SequenceTagger(
        StackedEmbeddings(embeddings),
        corpus.make_label_dictionary("ner", add_unk=False),
        "ner",
        hidden_size=config["lstm_width"],
        tag_format="BIO",
        reproject_embeddings=False,
        dropout=config["input_dropout"],
        word_dropout=0.0,
        locked_dropout=0.0,
    )
    return ModelTrainer(tagger, corpus), {
        "base_path": directory / "flair",
        "optimizer": torch.optim.NAdam,
        "learning_rate": config["learning_rate"],
        "mini_batch_size": config["batch_size"],
        "embeddings_storage_mode": "cpu",
    }


def time_epochs(work_directory: str, epoch_count: str) -> dict[str, Any]:
    """Train without dev scoring, and return the seconds of each epoch."""
    (trainer, settings), timer = build_trainer(Path(work_directory), None), EpochTimer()
    trainer.train_custom(**settings, max_epochs=int(epoch_count), plugins=[timer])
    return {"epochs": timer.seconds}


def fit_model(work_directory: str) -> dict[str, Any]:
    """Train with early stopping and Flair's default annealing; return each epoch's dev F1."""
    (config,) = read_records(Path(work_directory, "s2-config.json"))
    trainer, settings = build_trainer(
        Path(work_directory),
        load_sentences(Path(work_directory, "dev-words.jsonl"), with_labels=True),
    )
    early_stopping = EarlyStopping(config["patience"])
    trainer.train(**settings, max_epochs=config["max_epochs"], plugins=[early_stopping])
    return {"scores": early_stopping.scores}


def tune_batch_size(work_directory: str) -> dict[str, Any]:
    """Return the element of BATCH_SIZES that tags fastest."""
    tagger = SequenceTagger.load(Path(work_directory, "flair", "final-model.pt"))
    dev_path = Path(work_directory, "dev-words.jsonl")

    def time_batch_size(size: int) -> float:
        sentences = load_sentences(dev_path, with_labels=False)[:1500]
        return measure_seconds(lambda: tagger.predict(sentences, mini_batch_size=size))

    return {"batch_size": min(BATCH_SIZES, key=time_batch_size)}


def time_tagging(work_directory: str, batch_size: str) -> dict[str, Any]:
    """Time the tagging of the corpus, excluding the construction of the Sentence objects."""
    tagger = SequenceTagger.load(Path(work_directory, "flair", "final-model.pt"))
    sentences = load_sentences(Path(work_directory, "corpus-words.jsonl"), with_labels=False)
    tagger.predict(Sentence(WARMUP_TEXT))
    return {
        "seconds": measure_seconds(
            lambda: tagger.predict(sentences, mini_batch_size=int(batch_size))
        )
    }


if __name__ == "__main__":
    dispatch_task(time_epochs, fit_model, tune_batch_size, time_tagging)
