import numpy as np
from factories import parse_markup


def sample_sentence_indices(sampler, epoch):
    """Return the noisy and the clean sentence indices, and assert that the noisy ones are first."""
    batches = sampler.sample_epoch(epoch, np.random.default_rng(epoch))
    is_clean = [dataset is not sampler.noisy for dataset, _ in batches]
    assert is_clean == sorted(is_clean)
    noisy_count = is_clean.count(False)
    return [
        [index for _, indices in group for index in indices]
        for group in (batches[:noisy_count], batches[noisy_count:])
    ]


def test_sample_epoch_resamples_a_decaying_number_of_noisy_sentences(build_trainer):
    sampler = build_trainer("s5", noisy_decay=0.5, min_noisy_sentences=15).sampler
    samples = [sample for epoch in range(3) for sample in sample_sentence_indices(sampler, epoch)]
    assert list(map(len, samples)) == [40, 150, 20, 150, 15, 150]
    assert not set(samples[2]) <= set(samples[0])


def test_sample_epoch_keeps_annotated_sentences_and_resamples_negative_ones(build_trainer):
    documents = [parse_markup("Took [litio|Drug].")] * 3 + [parse_markup("Fine.")] * 20
    sampler = build_trainer("fast", documents).sampler
    epoch_0, epoch_1 = (set(sample_sentence_indices(sampler, epoch)[1]) for epoch in range(2))
    assert len(epoch_0) == len(epoch_1) == 3 + 10
    assert {0, 1, 2} <= epoch_0 & epoch_1 != epoch_0


def test_dataset_merges_sentences_that_an_entity_spans(build_trainer):
    trainer = build_trainer("s2", [parse_markup("Dio [Sulf. Ferroso|Drug] hoy. Alta.")])
    assert trainer.sampler.clean.offsets.tolist() == [0, 6, 8]
