"""Inference with a transformer. It is the only part of inference that requires torch."""

import numpy as np

from pharmatag.artifacts.model import Member, ModelArtifact
from pharmatag.errors import PharmatagError
from pharmatag.heads.outputs import NetworkOutput
from pharmatag.inference.layers import BFLOAT16, Parameters
from pharmatag.inference.output_layers import OutputLayers
from pharmatag.kernels.ragged import Float32Array, Indices
from pharmatag.text.tokenized_documents import SurfaceTokens


class TransformerBackend:
    """The counterpart of `TransformerNetwork`. The encoder runs in torch on `device`."""

    def __init__(self, model: ModelArtifact, member: Member, dtype: np.dtype, device: str) -> None:
        try:
            from pharmatag.models.huggingface import restore_transformer
        except ModuleNotFoundError as error:
            raise PharmatagError(
                f"a model with a transformer needs {error.name}: "
                "run `pip install 'pharmatag[transformers]'`"
            ) from None
        self._encoder = restore_transformer(member).requires_grad_(False).to(device)
        self._use_bfloat16 = dtype == BFLOAT16 and device == "cpu"
        self._output_layers = OutputLayers(model, Parameters(member.weights, dtype))

    def compute_output(
        self, tokens: SurfaceTokens, offsets: Indices
    ) -> NetworkOutput[Float32Array]:
        """Run the network on `tokens`, which `offsets` divides into sentences."""
        states = self._encoder(tokens, offsets, use_bfloat16=self._use_bfloat16)
        return self._output_layers(states.numpy(force=True), offsets)
