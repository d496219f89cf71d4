import pytest

from pharmatag.errors import PharmatagError
from pharmatag.text.pos import POS_TAGS, PosTagger
from pharmatag.text.tokens import tokenize


def test_pos_tagger_returns_one_tag_per_pharmatag_token(tmp_path):
    spacy = pytest.importorskip("spacy")
    pipeline = spacy.blank("es")
    pipeline.add_pipe("attribute_ruler").add([[{"IS_DIGIT": True}]], {"POS": "NUM"})
    pipeline.to_disk(tmp_path)
    tags = PosTagger(str(tmp_path)).tag_tokens(tokenize(["CD34 alto. Dio 5", "", "7"]))
    assert [POS_TAGS[tag] for tag in tags] == ["", "NUM", "", "", "", "NUM", "NUM"]


def test_pos_tagger_error_names_the_missing_pipeline():
    with pytest.raises(PharmatagError, match=r"xx_absent.*`pos` extra"):
        PosTagger("xx_absent")
