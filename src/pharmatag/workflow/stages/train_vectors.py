"""Train fastText vectors on the study's text."""

from pathlib import Path

from pharmatag.config.preprocessing import FastTextConfig
from pharmatag.embeddings.builders.fasttext_training import train_table
from pharmatag.embeddings.privacy import PRIVATE_MIN_DOCUMENTS
from pharmatag.formats import jsonl
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def run_stage(params: Params, name: str, experiment: str | None = None) -> None:
    """Train the table `learned_vectors.<name>`.

    If `experiment` is given, `name` is one of its corpora instead, and the table is trained on
    that corpus's training split with the hyperparameters `own_data.vectors`.
    """
    if experiment:
        config = params.own_data.vectors
        text_path = paths.get_split_path(experiment, name, "train")
        output_path = paths.get_corpus_vectors_path(experiment, name)
    else:
        config = params.learned_vectors[name]
        text_path = Path(config.text)
        output_path = paths.get_vectors_path(config.experiment, name)
    train_table(
        (document.text for document in jsonl.load_documents(text_path)),
        output_path,
        seed=0,
        min_documents=PRIVATE_MIN_DOCUMENTS if experiment else 1,
        **config.model_dump(include=set(FastTextConfig.model_fields)),
    )
