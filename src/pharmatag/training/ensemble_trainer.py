"""Training of all members of an ensemble."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.recipe import Recipe, TrainingConfig
from pharmatag.document import Document, collect_labels
from pharmatag.embeddings.lexicon import Lexicon
from pharmatag.errors import PharmatagError
from pharmatag.inference.predictor import Predictor
from pharmatag.layers.noisy_channel import NoisyChannel
from pharmatag.layers.precision import get_dtype
from pharmatag.models.huggingface import load_transformer, restore_transformer
from pharmatag.models.network import Network, RecurrentNetwork, TransformerNetwork
from pharmatag.text.bio import get_tag_names
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.text.tokens import tokenize
from pharmatag.training.batching import BatchSampler
from pharmatag.training.calibration import fit_calibration
from pharmatag.training.dataset import SentenceDataset
from pharmatag.training.dev_summary import summarize_dev
from pharmatag.training.gpu import translate_oom_error
from pharmatag.training.mention_replacement import MentionReplacer
from pharmatag.training.resources import TrainingResources
from pharmatag.training.task_selection import derive_sentence_labels, find_label, select_heads
from pharmatag.training.trainer import Trainer
from pharmatag.training.warm_start import (
    SENTENCE_COUNT_KEY,
    WarmStart,
    add_parent_predictions,
    compare_with_parent,
)

logger = logging.getLogger(__name__)

LearningCurve = list[dict[str, str | float]]  # one row per member and epoch with dev scores


class EnsembleTrainer:
    """Trains each network, calibrates the ensemble on dev, and optionally refits on both splits."""

    def __init__(
        self,
        recipe: Recipe,
        train: Sequence[Document],
        dev: Sequence[Document],
        resources: TrainingResources,
        *,
        recipe_name: str,
        seed: int,
        parent: ModelArtifact | None = None,
    ) -> None:
        """`parent` supplies the lexicon and the initial weights, and has the recipe's layers."""
        self.recipe, self._resources, self._seed = recipe, resources, seed
        train = add_parent_predictions(parent, train) if parent else train
        labels = list(dict.fromkeys([*(parent.labels if parent else []), *collect_labels(train)]))
        architecture = select_heads(recipe.model, labels, train)
        if not len(tokens := tokenize([document.text for document in train])):
            raise PharmatagError(f"none of the {len(train)} training documents contains a token")
        self._gazetteers = resources.load_gazetteers() if recipe.requires_gazetteer else {}
        lexicon = (
            parent.lexicon
            if parent
            else Lexicon.from_tokens(
                tokens,
                tables=resources.open_tables(architecture),
                gazetteers=self._gazetteers if architecture.name_features else {},
                lowercase=architecture.lowercase,
                min_documents=resources.min_documents,
            )
        )
        self.model = ModelArtifact(recipe_name, architecture, labels, lexicon)
        task_label = find_label(recipe.model.task_label, collect_labels(train))
        self.train = self._tokenize_documents(derive_sentence_labels(train, task_label))
        self.dev = self._tokenize_documents(derive_sentence_labels(dev, task_label))
        self.dataset = SentenceDataset.from_documents(self.train, self.model)
        if architecture.entities != "none" and not self.dataset.tags.any():
            raise PharmatagError(
                f"entities={architecture.entities} requires at least one valid entity annotation, "
                "and the training documents have none"
            )
        self._warm_start = WarmStart(parent, self.model, len(self.dataset)) if parent else None
        self._interpolation = recipe.training.interpolation
        self.networks = self._build_networks(parent)
        self.curve: LearningCurve = []

    @translate_oom_error()
    def fit(self, checkpoint_directory: Path) -> ModelArtifact:
        """Train or resume from `checkpoint_directory`, and return the model."""
        model, config = self.model, self.recipe.training
        parent = self._warm_start.parent if self._warm_start else None
        indices = range(len(self.networks))
        epochs = [self._fit_member(index, self.dataset, checkpoint_directory) for index in indices]
        runner = Predictor(model, config.precision, config.device).runner
        batches = list(runner.iter_batch_outputs(self.dev))
        del runner  # a transformer's copy would occupy GPU memory during the refit
        if config.calibrate:
            model.calibration = fit_calibration(model, self.dev, batches, parent)
        # The card is public: it must contain no text, document id or path.
        model.training_metadata = {
            "seed": self._seed,
            "precision": str(get_dtype(self.networks[0])).removeprefix("torch."),
            "training data": {"sentences": len(self.dataset), "tokens": len(self.dataset.tags)},
            "dev data": {"documents": len(self.dev.documents), "tokens": len(self.dev.tokens)},
            "selected epoch": ", ".join(epochs),
            **summarize_dev(
                model, self.dev, batches, config.get_stopping_label(model.architecture)
            ),
        }
        if warm_start := self._warm_start:
            model.training_metadata |= {
                SENTENCE_COUNT_KEY: warm_start.total_sentence_count,
                "interpolation": self._interpolation,
                **compare_with_parent(warm_start.parent, model, self.dev.documents),
            }
        if config.teacher:
            model.training_metadata["teacher"] = "dev scores are biased if it was trained on dev"
        if self.recipe.is_trained_on_dev:
            model.training_metadata["refit"] = "on train and dev, after dev was scored"
            documents = self._tokenize_documents([*self.train.documents, *self.dev.documents])
            dataset = SentenceDataset.from_documents(documents, model)
            for index in indices:
                if self._get_config(index).final_epochs:
                    self._fit_member(index, dataset, checkpoint_directory, refit=True)
        return model

    def build_trainer(
        self, index: int, dataset: SentenceDataset, *, refit: bool = False
    ) -> Trainer:
        """Return the trainer of `networks[index]`. A refit runs exactly `final_epochs` epochs."""
        network, config, channel = self.networks[index], self._get_config(index), None
        if refit:
            config = config.model_copy(update={"patience": None, "max_epochs": config.final_epochs})
        if config.noisy_data == "channel":
            counts = self._resources.load_confusion_counts(get_tag_names(self.model.labels))
            channel = NoisyChannel(torch.as_tensor(counts))
        rate = config.replaced_share
        sampler = BatchSampler(
            config=config,
            clean=dataset,
            noisy=None if config.noisy_data == "none" else self._noisy_dataset,
            replacer=MentionReplacer(dataset, self.model, self._gazetteers, rate) if rate else None,
            transformer=network.transformer if isinstance(network, TransformerNetwork) else None,
        )
        stream = 2 * index + int(refit)
        return Trainer(
            self.model,
            network,
            sampler,
            dev=self.dev,
            channel=channel,
            seed=self._seed,
            stream=stream,
        )

    def _tokenize_documents(self, documents: Sequence[Document]) -> TokenizedDocuments:
        return self.model.tokenize_documents(documents, keep_sentences=True)

    @cached_property
    def _noisy_dataset(self) -> SentenceDataset:
        documents = self._resources.load_noisy_documents(self.model)
        return SentenceDataset.from_documents(documents, self.model)

    def _build_networks(self, parent: ModelArtifact | None) -> list[Network]:
        model, encoder = self.model, self.recipe.encoder
        torch.manual_seed(self._seed)
        networks: list[Network] = [
            RecurrentNetwork(model) for _ in range(self.recipe.training.recurrent_networks)
        ]
        if encoder:
            transformer = (
                restore_transformer(parent.members[-1], share_memory=False)
                if parent
                else load_transformer(
                    self._resources.encoder_path or encoder.name, encoder.max_layers
                )
            )
            networks.append(TransformerNetwork(model, transformer))
        for index, network in enumerate(networks):
            if network.sentence_classifier:
                network.sentence_classifier.init_from_prior(self.dataset.positive_rate)
            if self._warm_start:
                self._warm_start.initialize_network(network, index)
        model.members = [network.export_member() for network in networks]
        return networks

    def _get_config(self, index: int) -> TrainingConfig:
        if self.recipe.encoder and isinstance(self.networks[index], TransformerNetwork):
            return self.recipe.encoder.apply_overrides(self.recipe.training)
        return self.recipe.training

    def _fit_member(
        self, index: int, dataset: SentenceDataset, directory: Path, *, refit: bool = False
    ) -> str:
        """Train `networks[index]` and export it to the model. Describe the selected epoch."""
        name, is_ensemble = self.model.members[index].get_name(index), len(self.networks) > 1
        if is_ensemble or refit:
            logger.info("training %s on %s", name, "train and dev" if refit else "train")
        trainer = self.build_trainer(index, dataset, refit=refit)
        trainer.fit(directory / f"{index}{'-refit' if refit else ''}.safetensors")
        member = trainer.network.export_member()
        if warm_start := self._warm_start:
            self._interpolation = self._interpolation or warm_start.select_interpolation(
                member.weights, self.train, self.dev
            )
            weights = warm_start.interpolate_weights(member.weights, index, self._interpolation)
            member = member._replace(weights=weights)
        self.model.members[index] = member
        member_column = {"member": name} if is_ensemble else {}
        for epoch, row in enumerate(trainer.history, start=1):
            if "dev" in row:
                self.curve.append({**member_column, "epoch": epoch, **row})
        return f"{trainer.best_epoch} of {len(trainer.history)}"
