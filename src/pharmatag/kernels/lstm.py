"""The recurrence of a bidirectional LSTM, over concatenated sequences without padding.

Sequence i occupies positions `offsets[i]:offsets[i + 1]`. Gates are in torch's order: input,
forget, candidate, output. Every `FloatArray` has the dtype of the packed weights.
"""

import numpy as np

from pharmatag.kernels.floats import HALF, ONE, from_float32, prefetch_cache_line, tanh, to_float32
from pharmatag.kernels.jit import inline, kernel
from pharmatag.kernels.matmul import Float32Array, FloatArray, allocate_operands, multiply_packed
from pharmatag.kernels.ragged import Indices

# Sequences per group: large enough to reuse the weights, small enough to fit in the CPU cache.
_GROUP_SIZE = 32
_CACHE_LINE_BYTES = 64


def argsort_by_length(offsets: Indices) -> Indices:
    """Return the indices of the sequences in descending order of length."""
    return np.argsort(offsets[:-1] - offsets[1:], kind="stable")


@inline
def _get_position(offsets: Indices, sequence_index: int, step: int, direction: int) -> int:
    return offsets[sequence_index + 1] - 1 - step if direction else offsets[sequence_index] + step


@inline
def _count_active_sequences(offsets: Indices, group: Indices, step: int) -> int:
    """Return the number of sequences in `group` that are longer than `step`."""
    count = 0
    while count < len(group) and offsets[group[count] + 1] - offsets[group[count]] > step:
        count += 1
    return count


@kernel
def run_forward(
    inputs: FloatArray,  # (rows, 2, 4 * width): W x + b for each direction and gate
    input_rows: Indices,  # (positions,): the row of `inputs` for each position
    offsets: Indices,
    sequence_order: Indices,  # the result of `argsort_by_length`
    packed_weights: FloatArray,  # the packed recurrent weights (2, 4 * width, width)
    states: FloatArray,  # output (positions, 2, width)
    gates: FloatArray,  # output (positions, 2, 4 * width)
    cells: Float32Array,  # output (2, positions, width)
    previous_states: FloatArray,  # output (2, positions, width): the input state of each step
) -> None:
    """Write the hidden state of each position and direction to `states`.

    Unless `gates` is empty, also write `gates`, `cells` and `previous_states` for `run_backward`.
    """
    width = states.shape[2]
    for direction in range(2):
        for group_start in range(0, len(sequence_order), _GROUP_SIZE):
            group = sequence_order[group_start : group_start + _GROUP_SIZE]
            state, gate_sums = allocate_operands(packed_weights[direction], len(group))
            cell = np.zeros((len(group), width), np.float32)
            for step in range(offsets[group[0] + 1] - offsets[group[0]]):
                row_count = _count_active_sequences(offsets, group, step)
                if step:
                    multiply_packed(state, packed_weights[direction], gate_sums, row_count)
                for row in range(row_count):
                    position = _get_position(offsets, group[row], step, direction)
                    # Prefetch the next step's input row, which is unlikely to be in the cache.
                    next_position = min(max(position + 1 - 2 * direction, 0), len(input_rows) - 1)
                    start = input_rows[next_position] * inputs.strides[0]
                    start += direction * inputs.strides[1]
                    for byte_offset in range(start, start + inputs.strides[1], _CACHE_LINE_BYTES):
                        prefetch_cache_line(inputs, byte_offset)
                    if len(gates):
                        _copy_vector(state[row], previous_states[direction, position])
                    step_inputs = inputs[input_rows[position], direction]
                    _update_cell(step_inputs, gate_sums[row], cell[row], state[row])
                    _copy_vector(state[row], states[position, direction])
                    if len(gates):
                        _copy_vector(cell[row], cells[direction, position])
                        for j in range(4 * width):
                            gates[position, direction, j] = from_float32(gate_sums[row, j], gates)


@inline
def _update_cell(
    inputs: FloatArray, gate_sums: Float32Array, cell: Float32Array, state: FloatArray
) -> None:
    """Advance `cell` and `state` by one step, and overwrite `gate_sums` with the activations."""
    width = len(cell)
    i, f, g, o = _split_gates(gate_sums, width)
    for j in range(4 * width):
        scale = ONE if 2 * width <= j < 3 * width else HALF  # sigmoid(x) = (1 + tanh(x / 2)) / 2
        gate_sums[j] = (ONE - scale) + scale * tanh(scale * (gate_sums[j] + to_float32(inputs[j])))
    for j in range(width):
        cell[j] = i[j] * g[j] + f[j] * cell[j]
        state[j] = from_float32(o[j] * tanh(cell[j]), state)


@inline
def _split_gates(
    gates: FloatArray, width: int
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    return gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]


@inline
def _copy_vector(source: FloatArray, target: FloatArray) -> None:
    for j in range(len(target)):  # numba's slice assignment is many times slower
        target[j] = source[j]


@kernel
def run_backward(
    state_gradients: FloatArray,  # (positions, 2, width)
    offsets: Indices,
    sequence_order: Indices,
    packed_weights: FloatArray,  # the packed, transposed recurrent weights (2, width, 4 * width)
    gates: FloatArray,  # from `run_forward`
    cells: Float32Array,  # from `run_forward`
) -> None:
    """Overwrite `gates` with the gradient of W x + b at each position."""
    width = state_gradients.shape[2]
    initial_cell = np.zeros(width, np.float32)
    for direction in range(2):
        for group_start in range(0, len(sequence_order), _GROUP_SIZE):
            group = sequence_order[group_start : group_start + _GROUP_SIZE]
            weights = packed_weights[direction]
            gate_gradients, recurrent_gradients = allocate_operands(weights, len(group))
            cell_gradients = np.zeros((len(group), width), np.float32)
            for step in range(offsets[group[0] + 1] - offsets[group[0]] - 1, -1, -1):
                row_count = _count_active_sequences(offsets, group, step)
                for row in range(row_count):
                    position = _get_position(offsets, group[row], step, direction)
                    _backpropagate_cell(
                        gates[position, direction],
                        cells[direction, position],
                        cells[direction, position + 2 * direction - 1] if step else initial_cell,
                        state_gradients[position, direction],
                        recurrent_gradients[row],
                        cell_gradients[row],
                        gate_gradients[row],
                    )
                if step:
                    multiply_packed(gate_gradients, weights, recurrent_gradients, row_count)


@inline
def _backpropagate_cell(
    gates: FloatArray,
    cell: Float32Array,
    previous_cell: Float32Array,
    output_gradient: FloatArray,
    recurrent_gradient: Float32Array,
    cell_gradient: Float32Array,
    gate_gradients: FloatArray,
) -> None:
    """Update `cell_gradient`, and write one step's gradients to `gate_gradients` and `gates`."""
    # The loops are separate because LLVM does not vectorize a loop that accesses many arrays.
    width = len(cell)
    input_gates, forget_gates, candidates, output_gates = _split_gates(gates, width)
    i_gradient, f_gradient, g_gradient, o_gradient = _split_gates(gate_gradients, width)
    for j in range(width):
        o, tanh_cell = to_float32(output_gates[j]), tanh(cell[j])
        state_gradient = to_float32(output_gradient[j]) + recurrent_gradient[j]
        cell_gradient[j] += state_gradient * o * (ONE - tanh_cell * tanh_cell)
        o_gradient[j] = from_float32(state_gradient * tanh_cell * o * (ONE - o), gates)
    for j in range(width):
        i, g = to_float32(input_gates[j]), to_float32(candidates[j])
        i_gradient[j] = from_float32(cell_gradient[j] * g * i * (ONE - i), gates)
        g_gradient[j] = from_float32(cell_gradient[j] * i * (ONE - g * g), gates)
    for j in range(width):
        f = to_float32(forget_gates[j])
        f_gradient[j] = from_float32(cell_gradient[j] * previous_cell[j] * f * (ONE - f), gates)
        cell_gradient[j] *= f
    _copy_vector(gate_gradients, gates)
