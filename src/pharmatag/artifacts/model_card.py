"""The README.md of a model directory."""

import re

from pydantic import JsonValue

from pharmatag.artifacts.manifest import CARD_FILE, MANIFEST_FILE, ModelManifest
from pharmatag.utils.hashing import hash_strings

_NOTICES = (
    "Dev scores are optimistic, because dev selected the epoch and the calibration. "
    "This is not a medical device.\n\n"
    "The model stores hashes of words, and weights that were trained on its text. "
    "Restrict access to it as you do to that text."
)
_CARD_PATTERN = re.compile(
    r"(?P<body>.*\nFiles: (?P<files>[^\n]*)\n)\n<!-- (?P<hash>\w+) -->\n", re.S
)


def render_model_card(manifest: ModelManifest) -> str:
    """Return the card of `manifest`. It ends with the model's file names and its own checksum."""
    architecture = manifest.architecture
    labels = ", ".join(f"`{label}`" for label in manifest.labels)
    lines = [
        f"Recipe: {manifest.recipe}",
        f"Entity labels: {labels if architecture.entities != 'none' else 'none'}",
        f"Sentence classification: {'no' if architecture.sentences == 'none' else 'yes'}",
    ]
    if architecture.pos_tagger:
        lines.append(f"Requires: the `pos` extra and spaCy's `{architecture.pos_tagger}`")
    if "transformer" in manifest.members:
        lines.append("Requires: the `transformers` extra")
    if calibration := manifest.calibration:
        thresholds = dict(zip(manifest.labels, calibration.entity_thresholds, strict=True))
        if architecture.sentences != "none":
            thresholds["sentence"] = calibration.sentence_threshold
        lines.append(f"Default thresholds: {format_metadata({**thresholds})}")
    for key, value in manifest.training.items():
        lines.append(f"{key[0].upper()}{key[1:]}: {format_metadata(value)}")
    items = "\n".join(f"- {line}" for line in lines)
    file_names = ", ".join(sorted({CARD_FILE, MANIFEST_FILE, *manifest.sha256}))
    title = f"# pharmatag model, format {manifest.format_version}"
    body = f"{title}\n\n{items}\n\n{_NOTICES}\n\nFiles: {file_names}\n"
    return f"{body}\n<!-- {hash_strings(body)} -->\n"


def parse_file_names(card: str) -> list[str]:
    """Return the file names that `card` lists, or no name if its checksum does not match."""
    match = _CARD_PATTERN.fullmatch(card)
    if match and hash_strings(match["body"]) == match["hash"]:
        return match["files"].split(", ")
    return []


def format_metadata(value: JsonValue) -> str:
    """Return one value of `ModelManifest.training` as a line of text."""
    if isinstance(value, dict):
        return ", ".join(f"{key} {item}" for key, item in value.items())
    return str(value)
