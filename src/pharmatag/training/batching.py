"""Sampling of the batches of an epoch."""

from dataclasses import dataclass

import numpy as np

from pharmatag.config.recipe import TrainingConfig
from pharmatag.kernels.ragged import Indices
from pharmatag.layers.transformer import TransformerEncoder, group_by_length
from pharmatag.training.dataset import SentenceDataset
from pharmatag.training.mention_replacement import MentionReplacer

EpochBatches = list[tuple[SentenceDataset, Indices]]


@dataclass(frozen=True, kw_only=True)
class BatchSampler:
    """Samples sentence indices. With a `transformer`, batches are bucketed by subword count."""

    config: TrainingConfig
    clean: SentenceDataset
    noisy: SentenceDataset | None = None
    replacer: MentionReplacer | None = None
    transformer: TransformerEncoder | None = None

    def sample_epoch(self, epoch: int, generator: np.random.Generator) -> EpochBatches:
        """Return the noisy batches, then passes over `clean` until `min_epoch_steps` is reached."""
        noisy_batches: EpochBatches = []
        if self.noisy is not None:
            limit = self.config.count_noisy_sentences(epoch)
            noisy_batches = self._sample_pass(self.noisy, generator, limit)
        clean_batches: EpochBatches = []
        while len(clean_batches) < self.config.min_epoch_steps:
            dataset = self.replacer.sample_dataset(generator) if self.replacer else self.clean
            clean_batches += self._sample_pass(dataset, generator)
        return [batch for batch in noisy_batches if len(batch[1])] + clean_batches

    def _sample_pass(
        self, dataset: SentenceDataset, generator: np.random.Generator, limit: int | None = None
    ) -> EpochBatches:
        """Shuffle `dataset`, keeping the fraction `empty_share` of its negative sentences."""
        order, batch_size = generator.permutation(len(dataset)), self.config.batch_size
        is_negative = dataset.is_negative[order]
        negative_count = np.ceil(self.config.empty_share * is_negative.sum())
        order = order[~is_negative | (is_negative.cumsum() <= negative_count)][:limit]
        if self.transformer is None:
            batches = np.split(order, range(batch_size, len(order), batch_size))
            return [(dataset, indices) for indices in batches]
        tokens = dataset.get_surface_tokens(slice(None))
        encodings = self.transformer.iter_encodings(tokens, dataset.offsets)
        lengths = np.array([len(encoding.ids) for encoding in encodings])[order]
        groups = group_by_length(lengths, round(batch_size * lengths.mean()))
        return [(dataset, order[groups[index]]) for index in generator.permutation(len(groups))]
