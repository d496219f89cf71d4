"""Compute the POS tags of the unlabelled text once, for all runs that train on it."""

import orjson

from pharmatag.formats import jsonl
from pharmatag.text.pos import PosTagger
from pharmatag.text.tokens import tokenize
from pharmatag.utils.atomic import write_atomically
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def run_stage(params: Params) -> None:
    """Write a JSON object that maps the name of the POS tagger to the tag of every token."""
    tags_by_tagger = {}
    if name := params.families["nlnde"].model.get("pos_tagger"):
        tagger = PosTagger(name)
        articles = jsonl.load_documents(paths.UNLABELLED)
        tags_by_tagger[name] = [
            tag
            for article in articles
            for tag in tagger.tag_tokens(tokenize([article.text])).tolist()
        ]
    with write_atomically(paths.UNLABELLED_POS) as temporary_path:
        temporary_path.write_bytes(orjson.dumps(tags_by_tagger))
