import pytest
from factories import make_small_recipe

from pharmatag.config.overrides import parse_override
from pharmatag.errors import PharmatagError


def test_count_noisy_sentences_decays_by_5_percent_to_100():
    config = make_small_recipe("s5", noisy_sentences=1000).training
    counts = [config.count_noisy_sentences(epoch) for epoch in (0, 1, 2, 44, 45, 99)]
    assert counts == [1000, 950, 902, 105, 100, 100]


def test_count_noisy_sentences_is_constant_without_decay():
    config = make_small_recipe("s5-no-decay", noisy_sentences=1000).training
    assert config.count_noisy_sentences(30) == 1000


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("max_epochs=1", ("training", "max_epochs", 1)),
        ("training.patience=null", ("training", "patience", None)),
        ("attentions=[task]", ("model", "attentions", ["task"])),
        ("families.fast.model.lstm_width=8", ("model", "lstm_width", 8)),
        ("encoder.max_epochs=1", ("encoder", "max_epochs", 1)),
        ("runs.best.encoder.max_epochs=1", ("encoder", "max_epochs", 1)),
    ],
)
def test_parse_override_resolves_the_section(argument, expected):
    assert parse_override(argument) == expected


@pytest.mark.parametrize("prefix", ["encodr", "model", "runs.best.encodr", "x.encoder"])
def test_parse_override_rejects_a_wrong_section(prefix):
    with pytest.raises(PharmatagError, match=f"--set {prefix}.max_epochs: expected"):
        parse_override(f"{prefix}.max_epochs=1")
