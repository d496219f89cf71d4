"""Validate the references between the sections of params.yaml."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pharmatag.config.recipe import CORPUS_TABLE, Recipe
from pharmatag.errors import PharmatagError
from pharmatag.workflow.params import RECIPE_FAMILY, TEACHER, Params
from pharmatag.workflow.schema import Experiments, PaperExperiment

# These are the keys of `corpora.registry.READERS`, whose import would slow down every stage.
READER_NAMES = ("pharmaconer", "ade", "phee", "made", "files")


def load_valid_params(path: Path) -> Params:
    """Return the parameters in `path`. Raise PharmatagError with one line per invalid key."""
    params = Params.from_file(path)
    for run in params.runs:
        params.get_recipe(run)
    if errors := list(_iter_errors(params)):
        raise PharmatagError("\n".join(f"{path}: {error}" for error in errors))
    return params


def _iter_errors(params: Params) -> Iterator[str]:
    experiments = list(Experiments.model_fields)
    unique_lists: dict[str, Sequence[object]] = {
        "seeds": params.seeds,
        "scored_splits": params.scored_splits,
        "vectors and learned_vectors": [*params.vectors, *params.learned_vectors],
        "experiments.*.corpora": [key for name in experiments for key in params.get_corpora(name)],
        **{f"experiments.{name}.runs": params.get_listed_runs(name) for name in experiments},
    }
    for key, values in unique_lists.items():
        duplicates = (value for value, count in Counter(values).items() if count > 1)
        yield from (f"{key}: the value {value!r} occurs more than once" for value in duplicates)
    for experiment in experiments:
        if params.get_corpora(experiment) and not params.get_listed_runs(experiment):
            yield f"experiments.{experiment}.runs: the experiment has corpora, but lists no run"
        for name, corpus in params.get_corpora(experiment).items():
            if experiment != "own" and (reader := corpus.reader or name) not in READER_NAMES:
                key = f"experiments.{experiment}.corpora.{name}.reader"
                yield f"{key}: the reader {reader!r} is not one of {', '.join(READER_NAMES)}"
        for run in params.get_listed_runs(experiment):
            if error := _find_run_error(params, experiment, run):
                yield f"experiments.{experiment}: the run {run!r} {error}"


def _find_run_error(params: Params, experiment: str, run: str) -> str | None:
    """Return why `run` would read an input that its stage in dvc.yaml does not declare, or None."""
    if run not in params.runs:
        return "is not defined under runs"
    recipe, family = params.get_experiment_recipe(experiment, run), params.runs[run].family
    teacher = recipe.training.teacher
    if teacher not in (None, TEACHER) or run == teacher:
        return f"sets teacher={teacher!r}; only {TEACHER!r} can be a teacher, and it has none"
    if experiment == "own":
        return None
    if family not in (experiment, RECIPE_FAMILY):
        return f"has family={family!r}, not {experiment!r}; move it to experiments.own.runs"
    tables = params.vectors | params.learned_vectors
    for name in recipe.model.vectors:
        is_corpus_table = name == CORPUS_TABLE and family == RECIPE_FAMILY
        if not is_corpus_table and (name not in tables or tables[name].experiment != experiment):
            return f"needs the vectors {name!r}, which are not defined for this experiment"
    if recipe.encoder and experiment not in params.encoders:
        return f"has an encoder, but encoders.{experiment} is not defined"
    if teacher and teacher not in params.get_listed_runs(experiment):
        return f"needs its teacher {teacher!r} under encoder_recipes"
    expected_key = _select_run_list(recipe, is_paper_run=family == experiment)
    if expected_key is None:
        return (
            f"sets noisy_data={recipe.training.noisy_data!r}, teacher={teacher!r} and "
            f"encoder={recipe.encoder and recipe.encoder.name!r}; no stage of this experiment "
            "has these inputs, so move it to experiments.own.runs"
        )
    config = getattr(params.experiments, experiment)
    allowed_keys = ["runs", "noisy_runs"] if expected_key == "runs" else [expected_key]
    if not any(run in getattr(config, key, []) for key in allowed_keys):
        section = experiment if expected_key in PaperExperiment.model_fields else "nlnde"
        return f"must be under experiments.{section}.{expected_key}, whose stage has its inputs"
    return None


def _select_run_list(recipe: Recipe, *, is_paper_run: bool) -> str | None:
    """Return the key of the run list whose stage declares every input of `recipe`, or None."""
    uses_noisy_data, teacher = recipe.training.noisy_data != "none", recipe.training.teacher
    if is_paper_run:
        if recipe.encoder or teacher:
            return None
        return "noisy_runs" if uses_noisy_data or recipe.requires_gazetteer else "runs"
    if teacher:
        return None if recipe.encoder else "taught_recipes"
    return None if uses_noisy_data else "encoder_recipes" if recipe.encoder else "recipes"
