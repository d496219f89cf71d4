"""Tag a corpus's scored splits with each of its models, except a split that a model trained on."""

from itertools import product

import orjson

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.formats import jsonl
from pharmatag.inference.predictor import Predictor
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.utils.atomic import write_atomically
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def run_stage(params: Params, experiment: str, corpus: str) -> None:
    # POS tagging is slow, so models with the same preprocessing share their input.
    inputs: dict[tuple[str, str | None, bytes], TokenizedDocuments] = {}
    index = []  # the score stage reads this list, as removed runs and seeds stay on disk
    with write_atomically(paths.get_predictions_path(corpus)) as temporary_directory:
        for run, seed in product(params.get_runs(experiment), params.seeds):
            model = ModelArtifact.load(paths.get_model_path(corpus, run, seed))
            predictor = Predictor(model, params.get_recipe(run).training.precision)
            heads = {h: getattr(model.architecture, h) != "none" for h in ("entities", "sentences")}
            for split in params.scored_splits:
                if split == "dev" and params.is_trained_on_dev(run):
                    continue
                key = (
                    split,
                    model.architecture.pos_tagger,
                    model.lexicon.case_masks.values.tobytes(),
                )
                if key not in inputs:
                    documents = jsonl.load_documents(
                        paths.get_split_path(experiment, corpus, split)
                    )
                    inputs[key] = model.tokenize_documents(list(documents), keep_sentences=True)
                file_name = f"{run}-{seed}-{split}.jsonl"
                jsonl.save_documents(
                    predictor.predict(inputs[key]), temporary_directory / file_name
                )
                index.append({"file": file_name, "run": run, "seed": seed, "split": split, **heads})
        index_json = orjson.dumps(index, option=orjson.OPT_INDENT_2)
        (temporary_directory / "index.json").write_bytes(index_json)
