"""Character-level word encoders."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pharmatag.layers.dense import Dense
from pharmatag.layers.lstm import BiLSTM, gather_last_states
from pharmatag.layers.segments import Segments


class CharacterLSTM(nn.Module):
    """The final states of a BiLSTM over each word (NLNDE section 2.1, MGADE section 3.2)."""

    def __init__(self, *, character_count: int, embedding_width: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(character_count, embedding_width)
        self.lstm = BiLSTM(embedding_width, width // 2)

    def forward(self, characters: Tensor, words: Segments) -> Tensor:
        """(characters,) -> (words, width)"""
        table = self.lstm.project_inputs(self.embedding.weight).float()
        projections = functional.embedding(characters, table).to(self.lstm.dtype)
        return gather_last_states(self.lstm(projections, words), words).float()


class CharacterCNN(nn.Module):
    """A convolution with kernel size 3 and max pooling (Ma and Hovy 2016)."""

    def __init__(self, *, character_count: int, embedding_width: int, width: int) -> None:
        super().__init__()
        self.padding_id = character_count
        self.embedding = nn.Embedding(character_count + 1, embedding_width)
        self.filters = Dense(3 * embedding_width, width)

    def forward(self, characters: Tensor, words: Segments) -> Tensor:
        """(characters,) -> (words, width)"""
        previous_ids = characters.roll(1).index_fill_(0, words.first_indices, self.padding_id)
        next_ids = characters.roll(-1).index_fill_(0, words.last_indices, self.padding_id)
        windows = self.embedding(torch.stack([previous_ids, characters, next_ids], 1)).flatten(1)
        return functional.relu(words.max(self.filters(windows)))
