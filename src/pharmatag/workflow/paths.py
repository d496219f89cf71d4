"""Paths of a study's files, relative to the study directory. dvc.yaml declares the same paths."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]  # The installed package, outside the study.

PARAMS = Path("params.yaml")
CAPTIONS = Path("workflow/report")
CHECKPOINTS = Path(".checkpoints")

CODE_HASHES = Path("data/code")
WIKIDATA = Path("data/nlnde/wikidata.tsv")
SCIELO = Path("data/nlnde/scielo.jsonl")
UNLABELLED = Path("data/nlnde/unlabelled.jsonl")
UNLABELLED_POS = Path("data/nlnde/unlabelled-pos.json")
OVERLAP = Path("data/nlnde/overlap.tsv")
ALL_SCORES = Path("results/scores.csv")
REPORT = Path("results/report/report.html")


def get_code_hash_path(command: str) -> Path:
    return CODE_HASHES / f"{command}.txt"


def get_raw_path(experiment: str) -> Path:
    return Path("data", experiment, "raw")


def get_corpora_path(experiment: str) -> Path:
    return Path("data", experiment, "corpora")


def get_split_path(experiment: str, corpus: str, split: str) -> Path:
    return get_corpora_path(experiment) / corpus / f"{split}.jsonl"


def get_vectors_path(experiment: str, name: str) -> Path:
    return Path("data", experiment, "vectors", f"{name}.safetensors")


def get_corpus_vectors_path(experiment: str, corpus: str) -> Path:
    return Path("data", experiment, "own-vectors", f"{corpus}.safetensors")


def get_encoder_path(experiment: str) -> Path:
    return Path("data", experiment, "encoder")


def get_pseudo_labels_path(corpus: str, run: str) -> Path:
    return Path("data/nlnde/taught", f"{corpus}-{run}.jsonl")


def get_gazetteer_path(corpus: str) -> Path:
    return Path("data/nlnde/gazetteers", f"{corpus}.tsv")


def get_resources_path(experiment: str, corpus: str) -> Path:
    return Path("data", experiment, "resources", corpus)


def get_model_path(corpus: str, run: str, seed: int) -> Path:
    return Path("models", corpus, run, str(seed))


def get_curve_path(corpus: str, run: str, seed: int) -> Path:
    return Path("results/curves", f"{corpus}-{run}-{seed}.csv")


def get_predictions_path(corpus: str) -> Path:
    return Path("results/predictions", corpus)


def get_scores_path(corpus: str) -> Path:
    return Path("results/scores", f"{corpus}.csv")


def get_details_path(corpus: str) -> Path:
    return Path("results/details", corpus)


def get_corpus_report_path(corpus: str) -> Path:
    return Path("results/reports", corpus, "report.html")


def get_metrics_path(corpus: str) -> Path:
    return Path("results/metrics", f"{corpus}.json")
