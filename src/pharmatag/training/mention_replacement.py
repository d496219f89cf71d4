"""Data augmentation by mention replacement (Dai and Adel 2020)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.kernels.ragged import Float64Array, Indices, gather_ranges
from pharmatag.text.bio import decode_tags
from pharmatag.text.tokens import tokenize
from pharmatag.training.dataset import SentenceDataset

_MAX_NAMES = 20_000  # per gazetteer, which is more than one training samples


class MentionReplacer:
    """Replaces the fraction `rate` of the entities with other mentions of the same label.

    The corpus and the label's gazetteer each supply half. Within each, distinct mentions are
    equally probable, so rare ones are oversampled.
    """

    def __init__(
        self,
        dataset: SentenceDataset,
        model: ModelArtifact,
        gazetteers: Mapping[str, Sequence[str]],
        rate: float,
    ) -> None:
        self._rate, self._token_count = rate, len(dataset.tags)
        self._spans = decode_tags(dataset.tags)
        label_names = [gazetteers.get(label, []) for label in model.labels]
        label_names = [names[:: len(names) // _MAX_NAMES + 1] for names in label_names]
        name_tokens = tokenize([name for names in label_names for name in names])
        labels = np.repeat(np.arange(len(label_names)), list(map(len, label_names)))
        starts, ends = name_tokens.text_offsets[:-1], name_tokens.text_offsets[1:]
        tags = np.repeat(2 * labels + 2, ends - starts)
        tags[starts[starts < ends]] -= 1

        forms = [*dataset.forms, *name_tokens.words]
        pos = np.append(dataset.words.pos, np.zeros(len(name_tokens.words), np.int64))
        # The names are appended to the dataset, so that every mention is a range of one array.
        self._source = replace(
            dataset,
            words=model.lexicon.extract_features(forms, pos) if len(tags) else dataset.words,
            forms=np.array(forms, object),
            type_ids=np.append(dataset.type_ids, len(dataset.forms) + name_tokens.word_ids),
            no_space_before=np.append(dataset.no_space_before, name_tokens.no_space_before),
            tags=np.append(dataset.tags, tags),
        )
        self._distributions = list(map(self._build_distribution, range(len(model.labels))))

    def _build_distribution(self, label_index: int) -> tuple[Indices, Float64Array]:
        """Return the (start, end) and the probability of each distinct mention of a label."""
        starts, ends, labels = decode_tags(self._source.tags)
        mentions = {
            (start >= self._token_count, self._source.type_ids[start:end].tobytes()): (start, end)
            for start, end in np.stack([starts, ends], 1)[labels == label_index].tolist()
        }
        source_ids = np.array([is_gazetteer_name for is_gazetteer_name, _ in mentions], np.int64)
        weights = 1 / np.bincount(source_ids)[source_ids]
        return np.array(list(mentions.values())), weights / weights.sum()

    def sample_dataset(self, generator: np.random.Generator) -> SentenceDataset:
        """Return a copy of the dataset with newly sampled replacements."""
        is_replaced = generator.random(len(self._spans.labels)) < self._rate
        starts, ends, labels = (column[is_replaced] for column in self._spans)
        replacements = np.zeros((len(labels), 2), np.int64)
        for label in np.unique(labels):
            mentions, probabilities = self._distributions[label]
            mask = labels == label
            replacements[mask] = generator.choice(mentions, mask.sum(), p=probabilities)

        # The ranges alternate between original text and a replacement.
        boundaries = np.r_[0, np.c_[starts, replacements, ends].ravel(), self._token_count]
        rows, range_offsets = gather_ranges(boundaries[::2], boundaries[1::2])
        source = self._source
        no_space_before = source.no_space_before[rows]
        no_space_before[range_offsets[1:-1:2]] = source.no_space_before[starts]
        shifts = np.append(0, (replacements[:, 1] - replacements[:, 0] - (ends - starts)).cumsum())
        return replace(
            source,
            type_ids=source.type_ids[rows],
            no_space_before=no_space_before,
            offsets=source.offsets + shifts[starts.searchsorted(source.offsets)],
            tags=source.tags[rows],
        )
