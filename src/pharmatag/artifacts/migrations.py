"""In-memory migration of model formats 1 and 2 to the current format.

Format 1 is format 2 without the keys `partners` and `calibration`.
"""

from typing import Any

from pharmatag.artifacts.model_card import format_metadata
from pharmatag.embeddings.casing import build_case_table
from pharmatag.embeddings.word_table import WordTable

LAST_LEGACY_VERSION = 2

_MODULE_NAMES = {
    "words": "word_encoder",
    "state": "state_layer",
    "word_hidden": "word_hidden_layer",
    "emissions": "emission_layer",
    "tags": "crf",
    "sentences": "sentence_classifier",
}
_LEGACY_CARD_FOOTER = (
    "The dev scores chose the epoch, so they are a little optimistic. Not a medical device.\n\n"
    "The vocabulary in `lexicon.json` and the vector files can hold words of the training text "
    "and of any unlabelled text, names included. Protect this folder as you protect that text.\n"
)


def migrate_manifest(values: dict[str, Any]) -> dict[str, Any]:
    """Return the legacy model.json `values` with the current keys and its original version."""
    calibration = values.get("calibration") and values["calibration"] | {
        "entity_score": "span",
        "entity_thresholds": [0.4] * len(values["labels"]),
        "sentence_threshold": 0.5,
    }
    return {key: values[key] for key in ("format_version", "labels", "architecture", "sha256")} | {
        "recipe": values["facts"]["recipe"],
        "members": ["recurrent", *values.get("partners", [])],
        "calibration": calibration,
        "training": {key: value for key, value in values["facts"].items() if key != "recipe"},
    }


def migrate_tensor_name(name: str) -> str:
    """Return the current name of the legacy tensor `name`."""
    module, _, remainder = name.partition(".")
    return f"{_MODULE_NAMES.get(module, module)}.{remainder}"


def migrate_lexicon(values: dict[str, Any]) -> dict[str, Any]:
    """Return the `Lexicon` fields, except `tables`, of the legacy lexicon.json `values`."""
    frequency_classes = values["frequencies"]
    return {
        "alphabet": values["alphabet"],
        "gazetteer_labels": values["name_lists"],
        "lowercase": values["lowercase"],
        "frequency_classes": WordTable.from_mapping(frequency_classes),
        # A model that was trained on upper-case text requires upper-case input.
        "restores_case": 2 * sum(map(str.isupper, frequency_classes))
        <= sum(map(str.isalpha, frequency_classes)),
        "case_masks": build_case_table({word: -rank for word, rank in frequency_classes.items()}),
        "gazetteer_bits": WordTable.from_mapping(values["name_flags"]),
    }


def render_legacy_card(values: dict[str, Any]) -> str:
    """Return the exact card that was saved with the legacy model.json `values`.

    A legacy card has no checksum, so only this comparison shows whether a user has edited it.
    """
    architecture = values["architecture"]
    labels = ", ".join(f"`{label}`" for label in values["labels"])
    lines = [
        f"Entities: {labels if architecture['entities'] != 'none' else 'none'}",
        f"Sentence flags: {'no' if architecture['sentences'] == 'none' else 'yes'}",
    ]
    if pos_tagger := architecture["pos_tagger"]:
        lines.append(f"Needs: pharmatag's `pos` extra and the spaCy pipeline `{pos_tagger}`")
    if "transformer" in values.get("partners", []):
        lines.append("Needs: pharmatag's `transformers` extra")
    lines += [f"{key.capitalize()}: {format_metadata(v)}" for key, v in values["facts"].items()]
    items = "".join(f"- {line}\n" for line in lines)
    title = f"# pharmatag model, format {values['format_version']}"
    return f"{title}\n\n{items}\n{_LEGACY_CARD_FOOTER}"
