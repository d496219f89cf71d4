import numpy as np
import pytest
from factories import parse_markup

from pharmatag.document import Document, Entity, Sentence
from pharmatag.errors import PharmatagError

MISALIGNED_DOCUMENT = Document("m", "Fine. Rash.", [Entity(0, 4, "ade", "Rash")])
HARM_DOCUMENTS = [parse_markup("Took [litio|Drug]. Then [rash|Harm]. Fine now.")]


def test_sentence_labels_are_derived_for_each_unlabelled_document(build_trainer):
    labelled_document = Document("f", "Odd.", [], [Sentence(0, 4, False)])
    documents = [labelled_document, MISALIGNED_DOCUMENT, parse_markup("Got [hives|ade].")]
    assert build_trainer("fast", documents).sampler.clean.sentence_labels.tolist() == [0, 0, 0, 1]


def test_training_rejects_a_corpus_without_a_valid_entity(build_trainer):
    with pytest.raises(PharmatagError, match="at least one valid entity"):
        build_trainer("fast", [MISALIGNED_DOCUMENT])


def test_sentence_labels_are_derived_from_task_label(build_trainer):
    trainer = build_trainer("fast", HARM_DOCUMENTS, task_label="Harm")
    assert trainer.sampler.clean.sentence_labels.tolist() == [0, 1, 0]


def test_select_heads_omits_the_sentence_head_without_targets(build_trainer):
    assert build_trainer("fast", HARM_DOCUMENTS).network.sentence_classifier is None
    with pytest.raises(PharmatagError, match="requires sentence labels"):
        build_trainer("last", HARM_DOCUMENTS)


def test_select_heads_omits_the_entity_head_without_targets(build_trainer):
    sentences = [Sentence(0, 5, True), Sentence(6, 11, False)]
    trainer = build_trainer("fast", [Document("d", "Rash. Fine. Who knows.", [], sentences)])
    assert trainer.network.crf is None
    np.testing.assert_equal(trainer.sampler.clean.sentence_labels, [1, 0, np.nan])
    assert trainer.train_epoch() < 1
