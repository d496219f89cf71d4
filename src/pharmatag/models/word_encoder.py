"""The context-independent representation of words (NLNDE sections 2.1-2.2, MGADE section 3.2)."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from pharmatag.config.model import ModelConfig
from pharmatag.embeddings.features import CLASS_COUNT
from pharmatag.embeddings.lexicon import Lexicon, WordFeatures
from pharmatag.layers.characters import CharacterCNN, CharacterLSTM
from pharmatag.layers.embedding_attention import EmbeddingAttention
from pharmatag.layers.segments import Segments
from pharmatag.text.pos import POS_TAGS

POS_WIDTH = 20
FEATURE_WIDTH = POS_WIDTH + 3 * CLASS_COUNT  # the width of NLNDE's f


class WordEncoder(nn.Module):
    """Only the first `trainable_width` of the `width` output columns depend on parameters."""

    def __init__(self, config: ModelConfig, lexicon: Lexicon) -> None:
        super().__init__()
        self.embedding_dropout = config.embedding_dropout
        self.characters = (CharacterLSTM if config.characters == "lstm" else CharacterCNN)(
            character_count=len(lexicon.alphabet) + 1,
            embedding_width=config.character_embedding_width,
            width=config.character_width,
        )
        self.pos = nn.Embedding(len(POS_TAGS), POS_WIDTH) if config.word_features else None
        self.gazetteer_width = lexicon.gazetteer_width

        widths = [config.character_width, *(table.width for table in lexicon.tables.values())]
        feature_width = (FEATURE_WIDTH if config.word_features else 0) + self.gazetteer_width
        self.attention = None
        if config.combine == "attention":
            self.attention = EmbeddingAttention(
                widths, feature_width=feature_width, hidden_width=config.attention_width
            )
            self.width = self.trainable_width = self.attention.width
        else:
            self.width = feature_width + sum(widths)
            self.trainable_width = feature_width + config.character_width

    def forward(self, words: WordFeatures) -> Tensor:
        """Return the representation of each of `words`. -> (words, width)"""
        device = next(self.parameters()).device
        to_tensor = partial(torch.as_tensor, device=device)
        segments = Segments(words.character_offsets, device)
        embeddings = [self.characters(to_tensor(words.characters), segments)]
        embeddings += map(to_tensor, words.vectors)
        if self.training and self.embedding_dropout:
            scales = torch.ones(len(embeddings), len(segments), 1, device=device)
            scales = functional.dropout(scales, self.embedding_dropout)
            embeddings = [e * scale for e, scale in zip(embeddings, scales, strict=True)]

        features = []
        if self.pos is not None:
            classes = functional.one_hot(to_tensor(words.classes), CLASS_COUNT).flatten(1)
            features += [self.pos(to_tensor(words.pos)), classes.float()]
        if self.gazetteer_width:
            bit_indices = torch.arange(self.gazetteer_width, device=device)
            features.append((to_tensor(words.gazetteer_bits)[:, None] >> bit_indices & 1).float())

        if self.attention is None:
            return torch.cat([*features, *embeddings], 1)
        return self.attention(embeddings, torch.cat(features, 1) if features else None)
