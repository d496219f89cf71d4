"""The bidirectional LSTM (MGADE equations 1-3; NLNDE section 2.1)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from pharmatag.kernels.lstm import argsort_by_length, run_backward, run_forward
from pharmatag.kernels.matmul import pack_weights
from pharmatag.layers.dense import Dense, get_padded_size
from pharmatag.layers.precision import MixedPrecisionModule, as_array
from pharmatag.layers.segments import Segments


class BiLSTM(MixedPrecisionModule):
    """The input projection is a separate step, so that it can run once per distinct input."""

    def __init__(self, input_width: int, width: int, *, trainable_width: int | None = None) -> None:
        super().__init__()
        self.width = width
        self.projection = Dense(input_width, 8 * width, trainable_width=trainable_width)
        self.weight = nn.Parameter(torch.empty(2, 4 * width, width))
        nn.init.uniform_(self.weight, -(width**-0.5), width**-0.5)
        nn.init.ones_(self.projection.bias.view(2, 4, width)[:, 1])  # the forget gates

    def project_inputs(self, inputs: Tensor) -> Tensor:
        """Return W x + b of each direction and gate. (rows, input_width) -> (rows, 8 * width)"""
        return self.projection(inputs, self.dtype)

    def forward(self, projections: Tensor, sequences: Segments) -> Tensor:
        """(positions or more, 8 * width) -> (positions, 2 * width)"""
        if projections.is_cpu:
            return _LstmFunction.apply(projections, self.weight, sequences)
        return self.run_torch_lstm(projections, sequences)

    def run_torch_lstm(self, projections: Tensor, sequences: Segments) -> Tensor:
        """Compute `forward` with torch's LSTM, which uses cuDNN on a GPU."""
        rows = torch.arange(sequences.row_count).split(np.diff(sequences.offsets).tolist())
        packed_rows = rnn.pack_sequence(list(rows), enforce_sorted=False)
        order = packed_rows.data.to(projections.device)
        # The inputs are already projected, so each input matrix selects its direction's half.
        selectors = torch.eye(8 * self.width, device=projections.device).chunk(2)
        weights = [selectors[0], self.weight[0], selectors[1], self.weight[1]]
        initial_state = [projections.new_zeros(2, len(sequences), self.width)] * 2
        states, _, _ = torch.lstm(
            projections[order], packed_rows.batch_sizes, initial_state, weights,
            has_biases=False, num_layers=1, dropout=0.0, train=self.training, bidirectional=True,
        )  # fmt: skip
        return states[order.argsort()]


def gather_last_states(states: Tensor, sequences: Segments) -> Tensor:
    """Return each direction's final state. (positions, 2 * width) -> (sequences, 2 * width)"""
    direction_states = states.view(2 * len(states), -1)
    rows = torch.stack([2 * sequences.last_indices, 2 * sequences.first_indices + 1], 1)
    return direction_states.index_select(0, rows.flatten()).view(len(sequences), -1)


class _LstmFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projections: Tensor, weight: Tensor, sequences: Segments) -> Tensor:
        row_count, width = sequences.row_count, weight.shape[2]
        padded_count = get_padded_size(row_count)
        states = projections.new_empty(row_count, 2, width)
        gates = projections.new_empty(padded_count, 2, 4 * width)
        cells = torch.empty(2, padded_count, width)
        previous_states = projections.new_empty(2, padded_count, width)
        gates[row_count:], previous_states[:, row_count:] = 0, 0
        run_forward(
            as_array(projections).reshape(-1, 2, 4 * width),
            np.arange(row_count),
            sequences.offsets,
            argsort_by_length(sequences.offsets),
            pack_weights(as_array(weight.to(projections.dtype))),
            *map(as_array, (states, gates, cells, previous_states)),
        )
        ctx.activations = gates, cells, previous_states
        ctx.weight, ctx.offsets, ctx.input_count = weight, sequences.offsets, len(projections)
        return states.view(row_count, -1)

    @staticmethod
    def backward(ctx: Any, state_grads: Tensor) -> tuple[Tensor | None, ...]:
        gates, cells, previous_states = ctx.activations
        del ctx.activations  # the kernel overwrites `gates`, so a second backward pass must fail
        run_backward(
            as_array(state_grads).reshape(len(state_grads), 2, -1),
            ctx.offsets,
            argsort_by_length(ctx.offsets),
            pack_weights(as_array(ctx.weight.to(gates.dtype).mT)),
            as_array(gates),
            as_array(cells),
        )
        weight_grad = torch.stack([gates[:, d].T @ previous_states[d] for d in range(2)])
        return gates.flatten(1)[: ctx.input_count], weight_grad, None
