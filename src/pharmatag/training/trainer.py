"""The training loop of one network, with early stopping and checkpoints."""

import json
import logging
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.heads.factory import build_heads
from pharmatag.inference.predictor import Predictor
from pharmatag.layers.noisy_channel import NoisyChannel
from pharmatag.layers.precision import set_precision
from pharmatag.models.network import Batch, Network, TransformerNetwork
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.training.batching import BatchSampler
from pharmatag.training.gpu import configure_gpu
from pharmatag.training.optimizer import FlatAdam
from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.progress import ProgressBar

logger = logging.getLogger(__name__)

_AVERAGING_INTERVAL = 4  # steps between updates of the moving average
_WARMUP_STEPS = 50
_OUTPUT_RATE_SCALE = 10  # for the randomly initialized layers above a transformer


class Trainer:
    """Trains `network`, a member of `model`, with the configuration and data of `sampler`.

    Each epoch seeds its generators with (seed, epoch, stream), where `stream` is the index of an
    independent random stream. A checkpoint therefore needs no RNG state.
    """

    def __init__(
        self,
        model: ModelArtifact,
        network: Network,
        sampler: BatchSampler,
        *,
        dev: TokenizedDocuments,
        channel: NoisyChannel | None = None,
        seed: int,
        stream: int = 0,
    ) -> None:
        self.model, self.network, self.sampler, self.dev = model, network, sampler, dev
        self.channel, self._seed, self._stream = channel, seed, stream
        self.config = config = sampler.config
        self._heads = build_heads(model)
        if config.device != "cpu":
            configure_gpu(config.device)
        modules = torch.nn.ModuleList(filter(None, [network, channel]))
        set_precision(modules.to(config.device), config.precision)
        self.optimizer = FlatAdam(
            modules.parameters(),
            nesterov=config.optimiser == "nadam",
            max_gradient_norm=config.max_gradient_norm,
            rate_scales=_compute_rate_scales(network, config.layer_decay),
        )
        self.history: list[dict[str, float]] = []  # each epoch's loss and dev scores
        weights = self.optimizer.weights
        self._average_weights = weights.clone() if config.averaging else weights
        self._best_weights = weights.clone() if config.patience else self._average_weights

    def fit(self, checkpoint_path: Path) -> None:
        """Train or resume until a stopping criterion is met, then restore the best weights."""
        if checkpoint_path.exists():
            self._load_checkpoint(checkpoint_path)
            logger.info("resuming after epoch %d", len(self.history))
        while self._count_remaining_epochs():
            start_time = time.monotonic()
            self.history.append({"loss": self.train_epoch(), **self._evaluate_epoch()})
            if self.best_epoch == len(self.history):
                self._best_weights.copy_(self._average_weights)
            self._save_checkpoint(checkpoint_path)
            self._log_epoch(time.monotonic() - start_time)
        self.optimizer.weights.copy_(self._best_weights)

    @property
    def best_epoch(self) -> int:
        """The one-based epoch of the best dev score, or the latest epoch if no score is above 0."""
        scores = [epoch.get("dev", 0.0) for epoch in self.history]
        return scores.index(max(scores)) + 1 if any(scores) else len(scores)

    def train_epoch(self) -> float:
        """Train for one epoch, and return the mean loss per step."""
        epoch, config = len(self.history), self.config
        generator = np.random.default_rng([self._seed, epoch, self._stream])
        torch.manual_seed(generator.integers(2**62))
        batches, losses = self.sampler.sample_epoch(epoch, generator), []
        progress_bar = ProgressBar(batches, leave=False, disable=None, delay=1)
        for index, (dataset, sentence_indices) in enumerate(progress_bar):
            batch = dataset.build_batch(sentence_indices, self.network.device)
            loss = self.compute_loss(batch, is_noisy=dataset is self.sampler.noisy)
            # A transformer's batches have a constant token count and a variable sentence count.
            loss = loss / (config.batch_size if self.sampler.transformer else len(sentence_indices))
            self.optimizer.step(loss, self._compute_learning_rate(epoch + index / len(batches)))
            losses.append(loss.item())
            step = self.optimizer.step_count
            if config.averaging and step % _AVERAGING_INTERVAL == 0:
                decay = min(config.averaging, step / (step + 9))  # discounts the initial weights
                self._average_weights.lerp_(self.optimizer.weights, 1 - decay**_AVERAGING_INTERVAL)
        return fmean(losses)

    def compute_loss(self, batch: Batch, *, is_noisy: bool) -> Tensor:
        """Return the sum of the heads' losses or, for a noisy batch, the noisy channel's loss."""
        output = self.network(batch)
        if is_noisy and self.channel:
            return self.channel.compute_loss(output.emissions, batch.targets["token"])
        losses = [h.compute_loss(self.network, output, batch, self.config) for h in self._heads]
        return sum(losses[1:], losses[0])

    def compute_dev_scores(self) -> dict[str, float]:
        """Return each head's F1 on dev, with the network's current weights and no calibration."""
        model = replace(self.model, members=[self.network.export_member()], calibration=None)
        predictor = Predictor(model, self.config.precision)
        label = self.config.get_stopping_label(model.architecture)
        return predictor.compute_scores(self.dev.documents, predictor.predict(self.dev), label)

    def _compute_learning_rate(self, epoch: float) -> float:
        if self.config.patience:
            return self.config.learning_rate
        warmup_factor = (self.optimizer.step_count + 1) / _WARMUP_STEPS
        return self.config.learning_rate * min(warmup_factor, 1 - epoch / self.config.max_epochs)

    def _evaluate_epoch(self) -> dict[str, float]:
        """Score the averaged weights. "dev" maps to the mean F1, which early stopping uses."""
        weights = self.optimizer.weights
        if self.optimizer.step_count < _AVERAGING_INTERVAL:  # the average has no update yet
            self._average_weights.copy_(weights)
        if self.config.patience is None:
            return {}
        current_weights = weights.clone()
        weights.copy_(self._average_weights)
        scores = self.compute_dev_scores()
        weights.copy_(current_weights)
        return {"dev": fmean(scores.values() or [0.0]), **scores}

    def _count_remaining_epochs(self) -> int:
        """Return the epochs until `max_epochs` or early stopping, if dev does not improve."""
        last_epoch = self.config.max_epochs
        if self.config.patience:
            last_epoch = min(last_epoch, self.best_epoch + self.config.patience)
        return max(last_epoch - len(self.history), 0)

    def _log_epoch(self, seconds: float) -> None:
        epoch = len(self.history)
        scores = ", ".join(f"{k} {v:.4f}" for k, v in self.history[-1].items() if k != "dev")
        best_epoch = f" (best: epoch {self.best_epoch})" if self.config.patience else ""
        message = f"epoch {epoch}: {scores}{best_epoch}; {seconds:.1f} s"
        if min_epoch_count := self._count_remaining_epochs():
            epoch_counts = sorted({min_epoch_count, self.config.max_epochs - epoch})
            durations = [ProgressBar.format_interval(seconds * count) for count in epoch_counts]
            message += f"; {' to '.join(durations)} remaining"
        logger.info(message)

    def _get_state(self) -> dict[str, Tensor]:
        state = {"weights": self.optimizer.weights, "moments": self.optimizer.moments}
        if self.config.patience:
            state["best"] = self._best_weights
        if self.config.averaging:
            state["average"] = self._average_weights
        return state

    def _save_checkpoint(self, path: Path) -> None:
        progress = json.dumps({"history": self.history, "steps": self.optimizer.step_count})
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(save(self._get_state(), {"progress": progress}))

    def _load_checkpoint(self, path: Path) -> None:
        with safe_open(path, "pt") as checkpoint:
            for name, tensor in self._get_state().items():
                tensor.copy_(checkpoint.get_tensor(name))
            progress = json.loads(checkpoint.metadata()["progress"])
        self.history, self.optimizer.step_count = progress["history"], progress["steps"]


def _compute_rate_scales(network: Network, layer_decay: float) -> dict[torch.nn.Parameter, float]:
    """Return the learning rate factor of each parameter of a transformer network."""
    if not isinstance(network, TransformerNetwork):
        return {}
    depths = network.transformer.get_parameter_depths()
    parameters = network.parameters()
    return {p: layer_decay ** depths[p] if p in depths else _OUTPUT_RATE_SCALE for p in parameters}
