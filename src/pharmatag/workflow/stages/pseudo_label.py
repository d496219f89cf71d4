"""Annotate the unlabelled text with a student's teacher."""

from pharmatag.artifacts.model import ModelArtifact, hash_model
from pharmatag.training.distillation import write_pseudo_labels
from pharmatag.utils.hashing import hash_file, hash_package, hash_strings
from pharmatag.workflow import paths
from pharmatag.workflow.params import TEACHER, Params


def run_stage(params: Params, corpus: str, student: str) -> None:
    teacher_path = paths.get_model_path(corpus, TEACHER, params.seeds[0])
    input_hash = hash_strings(hash_package(), hash_model(teacher_path), hash_file(paths.UNLABELLED))
    write_pseudo_labels(
        ModelArtifact.load(teacher_path),
        paths.UNLABELLED,
        paths.get_pseudo_labels_path(corpus, student),
        paths.CHECKPOINTS / f"{corpus}-{student}-{input_hash}",
    )
