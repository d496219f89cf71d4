"""Small corpora, recipes and models for tests."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.builtin import load_builtin_recipes
from pharmatag.config.recipe import Recipe
from pharmatag.document import Document, Entity
from pharmatag.embeddings.lexicon import Lexicon
from pharmatag.formats import jsonl
from pharmatag.layers.segments import Segments
from pharmatag.models.network import RecurrentNetwork
from pharmatag.text.tokens import tokenize

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "workflow" / "sample"
RELEASED = ROOT / "tests" / "released"
PROGRAMS = Path(sys.executable).parent
# One run per architecture: the other recipes have the architecture of `fast`.
RUNS = [
    name
    for name, run in load_builtin_recipes().runs.items()
    if run.family != "fast" or name == "fast"
]

SMALL_LAYERS = {
    "character_embedding_width": 8,
    "character_width": 12,
    "attention_width": 6,
    "lstm_width": 15,
    "pos_tagger": None,
}


def parse_markup(markup, id="d"):
    """Return the document of `markup`, in which an entity is written as [text|Label]."""
    text, entities = "", []
    for index, part in enumerate(re.split(r"\[(.*?\|\w+)\]", markup, flags=re.DOTALL)):
        words, _, label = part.rpartition("|") if index % 2 else (part, "", "")
        if label:
            entities.append(Entity(len(text), len(text) + len(words), label, words))
        text += words
    return Document(id, text, entities)


def get_spans(document):
    return [(entity.start, entity.end, entity.label) for entity in document.entities]


def make_segments(*lengths):
    return Segments(np.cumsum([0, *lengths]), torch.device("cpu"))


def load_english_split(split):
    return list(jsonl.load_documents(SAMPLE / "english" / f"{split}.jsonl"))


def make_small_recipe(run, **overrides):
    values = load_builtin_recipes().get_recipe(run).with_corpus_vectors().model_dump()
    for key in ("state_width", "word_hidden_width"):
        values["model"][key] = min(values["model"][key], 20)
    if values["encoder"]:
        values["encoder"] |= overrides.pop("encoder", {})
    for key, value in (SMALL_LAYERS | overrides).items():
        values["model" if key in values["model"] else "training"][key] = value
    return Recipe.parse(values, "test")


def make_random_network(model):
    """Return a network for `model`, with weights large enough to predict many entities."""
    network = RecurrentNetwork(model)
    for parameter in network.parameters():
        if parameter.requires_grad:
            torch.nn.init.normal_(parameter, std=0.3)
    return network.eval()


def make_untrained_model(run, tables, labels=("ADE", "Drug")):
    torch.manual_seed(0)
    tokens = tokenize([document.text for document in load_english_split("train")])
    gazetteers = {"Drug": ["warfarin"]}
    lexicon = Lexicon.from_tokens(tokens, tables=tables, gazetteers=gazetteers, lowercase=False)
    model = ModelArtifact(run, make_small_recipe(run).model, list(labels), lexicon)
    model.members.append(make_random_network(model).export_member())
    return model


def run_cli(*arguments, **options):
    command = [PROGRAMS / "pharmatag", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
