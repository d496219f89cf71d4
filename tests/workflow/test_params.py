import shutil

import pytest
from factories import ROOT

from pharmatag.config.builtin import RecipeCatalog, load_builtin_recipes
from pharmatag.corpora.registry import READERS
from pharmatag.errors import PharmatagError
from pharmatag.workflow.template import create_study, update_params
from pharmatag.workflow.validation import READER_NAMES, load_valid_params


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("seedz", [1], "seedz: no such key"),
        ("seeds", [1, 1], "seeds: the value 1 occurs more than once"),
        ("seeds", ["one"], "seeds.0"),
        ("families.nlnde.training.learning_rat", 0.1, "training.learning_rat: no such key"),
        ("families.nlnde.training.learning_rate", -1, "learning_rate: Input should be greater"),
        ("families.mgade.model.input_dropout", "half", "input_dropout"),
        ("runs.s2.family", "nlnd", "runs.s2.family"),
        ("runs.last.model.attentions", ["task"], "runs.last"),
        ("runs.s1.model.vectors", ["glove"], "'s1' needs the vectors 'glove'"),
        ("experiments.nlnde.runs", ["s9"], "'s9' is not defined"),
        ("experiments.nlnde.runs", ["mgade"], "family='mgade', not 'nlnde'"),
        (
            "runs.s2.training",
            {"noisy_data": "channel"},
            "must be under experiments.nlnde.noisy_runs",
        ),
        ("experiments.mgade.recipes", ["distilled"], "must be under experiments.nlnde.taught_r"),
        (
            "runs.fast.training",
            {"noisy_data": "channel", "noisy_sentences": 9},
            "move it to experiments.own",
        ),
        ("experiments.nlnde.encoder_recipes", [], "'distilled' needs its teacher"),
        ("runs.distilled.training.teacher", "fast", "only 'best' can be a teacher"),
        ("runs.best.training.calibrate", False, "runs.best.*calibrate"),
        ("encoders", {}, "'best' has an encoder, but encoders.nlnde"),
        (
            "encoders.mgade.changes",
            {"layers": 4},
            "encoders.mgade.changes: encoder.layers: no such key",
        ),
        ("experiments.mgade.recipe_vectors", ["domain"], "'fast' needs the vectors 'domain'"),
        ("experiments.mgade.corpora.maid", {"path": "x"}, "maid.reader"),
        ("experiments.own.corpora", {"a; rm": {"path": "x"}}, "should match pattern"),
        ("wikidata.graph", "names", "wikidata: exactly one of endpoint, graph"),
        ("vectors.glove.revision", "v1", "revision='v1' requires model"),
        ("wikidata.classes.PROTEINAS", ["Q1 } DROP"], "wikidata.classes.PROTEINAS.0"),
    ],
)
def test_validation_names_invalid_key(tmp_path, key, value, message):
    path = shutil.copy(ROOT / "params.yaml", tmp_path / "params.yaml")
    update_params(path, {key: value})
    with pytest.raises(PharmatagError, match=message):
        load_valid_params(path)


def test_validation_rejects_vectors_trained_on_test_split(tmp_path):
    create_study(tmp_path, "sample", None)
    test_split = "data/mgade/corpora/sample-en/test.jsonl"
    update_params(tmp_path / "params.yaml", {"learned_vectors.glove.text": test_split})
    with pytest.raises(PharmatagError, match=r"glove\.text"):
        load_valid_params(tmp_path / "params.yaml")


def test_reader_names_equal_registry_keys():
    assert set(READER_NAMES) == READERS.keys()


def test_template_params_equal_builtin_recipes():
    """DVC reads only params.yaml, so that file repeats the sections of recipes.yaml."""
    params, catalog = load_valid_params(ROOT / "params.yaml"), load_builtin_recipes()
    assert params.model_dump(include=set(RecipeCatalog.model_fields)) == catalog.model_dump()
