"""A pretrained transformer that computes one state per token (as MGADE section 5 proposes)."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from pharmatag.kernels.ragged import Indices
from pharmatag.text.tokenized_documents import SurfaceTokens
from pharmatag.text.tokens import MAX_WORD_CHARACTERS

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from transformers import PreTrainedModel

MAX_WINDOW_SIZE = 256  # subwords; a longer sentence is encoded in windows that overlap by half
_BATCH_SUBWORDS = 1500


class SubwordEncoding(NamedTuple):
    """The subwords of one sentence."""

    ids: list[int]
    token_alignment: Indices  # (tokens, 2): the index of each token's first and last subword


class TransformerEncoder(nn.Module):
    """Wraps a Hugging Face encoder and its tokenizer."""

    def __init__(self, encoder: PreTrainedModel, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.encoder, self.tokenizer = encoder.eval(), tokenizer
        self.width: int = encoder.config.hidden_size
        if hasattr(encoder, "pooler"):
            encoder.register_module("pooler", None)
        # The embeddings are most of a multilingual model, and few rows would receive a gradient.
        encoder.get_input_embeddings().requires_grad_(False)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a document is ordinary text
        sample = tokenizer.encode("a")
        text_indices = np.flatnonzero(np.equal(sample.special_tokens_mask, 0))
        self._prefix_ids = sample.ids[: text_indices[0]]
        self._suffix_ids = sample.ids[text_indices[-1] + 1 :]
        position_count = getattr(encoder.config, "max_position_embeddings", MAX_WINDOW_SIZE)
        # RoBERTa's position ids start at 2.
        reserved_count = len(self._prefix_ids) + len(self._suffix_ids) + 2
        self.window_size = min(MAX_WINDOW_SIZE, position_count - reserved_count)

    def train(self, mode: bool = True) -> Self:
        """Keep the encoder's dropout disabled, because it increases CPU time by 10%."""
        return self

    def get_parameter_depths(self) -> dict[nn.Parameter, int]:
        """Return the number of layers above each parameter."""
        layer_index, depths = -1, {}
        for name, parameter in self.encoder.named_parameters():
            if match := re.search(r"\.(\d+)\.", f".{name}"):
                layer_index = int(match[1])
            depths[parameter] = self.encoder.config.num_hidden_layers - 1 - layer_index
        return depths

    def iter_encodings(self, tokens: SurfaceTokens, offsets: Indices) -> Iterator[SubwordEncoding]:
        """Yield the subwords of each sentence `offsets[i]:offsets[i + 1]` of `tokens`."""
        forms = [form[:MAX_WORD_CHARACTERS] for form in tokens.forms]
        omit_space = tokens.no_space_before.copy()
        omit_space[offsets[:-1]] = True
        parts = [f if omit else f" {f}" for omit, f in zip(omit_space.tolist(), forms, strict=True)]
        for start, end in pairwise(offsets.tolist()):
            text = "".join(parts[start:end]).encode(errors="replace").decode()  # no surrogates
            encoding = self.tokenizer.encode(text, add_special_tokens=False)
            token_ends = np.cumsum([len(part) for part in parts[start:end]])
            token_starts = token_ends - [len(form) for form in forms[start:end]]
            subword_ends = np.array([offset for _, offset in encoding.offsets])
            first_subwords = subword_ends.searchsorted(token_starts, "right")
            # Subwords can share an end: a word-start marker, or the bytes of one character.
            last_subwords = np.maximum(
                subword_ends.searchsorted(token_ends),
                subword_ends.searchsorted(token_ends, "right") - 1,
            )
            ids = encoding.ids or [0]  # a tokenizer may drop every character of a sentence
            alignment = np.stack([first_subwords, last_subwords]).T.clip(max=len(ids) - 1)
            yield SubwordEncoding(ids, alignment)

    def forward(self, tokens: SurfaceTokens, offsets: Indices, *, use_bfloat16: bool) -> Tensor:
        """Return the mean state of each token's first and last subword. -> (tokens, width)"""
        windows: list[list[int]] = []
        locations = []  # the window index and the position of each token's two subwords
        for ids, alignment in self.iter_encodings(tokens, offsets):
            starts = _compute_window_starts(len(ids), self.window_size)
            # Each subword takes its state from the window with the nearest center.
            midpoints = (starts[:-1] + starts[1:] + self.window_size) // 2
            nearest_windows = midpoints.searchsorted(alignment, "right")
            positions = len(self._prefix_ids) + alignment - starts[nearest_windows]
            locations.append((len(windows) + nearest_windows, positions))
            windows += [
                self._prefix_ids + ids[start : start + self.window_size] + self._suffix_ids
                for start in starts
            ]

        with torch.autocast(self.encoder.device.type, torch.bfloat16, enabled=use_bfloat16):
            states, window_offsets = self._encode_windows(windows)
        window_indices, positions = map(np.concatenate, zip(*locations, strict=True))
        rows = torch.as_tensor(window_offsets[window_indices] + positions, device=states.device)
        return nn.functional.embedding_bag(rows, states.float(), mode="mean")

    def _encode_windows(self, windows: list[list[int]]) -> tuple[Tensor, Indices]:
        """Return the states (rows, width), and the index of each window's first row."""
        lengths, device = np.array([len(window) for window in windows]), self.encoder.device
        states: list[Tensor] = []
        offsets = np.zeros(len(windows), np.int64)
        padding_id = self.encoder.config.pad_token_id or 0
        for group in group_by_length(lengths, _BATCH_SUBWORDS):
            ids = rnn.pad_sequence([torch.tensor(windows[i]) for i in group], True, padding_id)
            mask = torch.arange(ids.shape[1]) < torch.as_tensor(lengths[group])[:, None]
            output = self.encoder(ids.to(device), attention_mask=mask.long().to(device))
            offsets[group] = sum(map(len, states)) + ids.shape[1] * np.arange(len(group))
            states.append(output.last_hidden_state.flatten(0, 1))
        return torch.cat(states), offsets


def group_by_length(lengths: Indices, target_total: int) -> list[Indices]:
    """Return groups of indices with similar `lengths`, each summing to about `target_total`."""
    order = np.argsort(lengths, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(lengths[order].cumsum() // target_total)) + 1)


def _compute_window_starts(length: int, window_size: int) -> Indices:
    last_start = max(length - window_size, 0)
    return np.append(np.arange(0, last_start, window_size // 2), last_start)
