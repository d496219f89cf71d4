"""`pharmatag train`."""

import logging
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from pharmatag.cli.options import EncodingOption, FormatOption, IdFieldOption, TextFieldOption
from pharmatag.document import Document
from pharmatag.errors import InputIssue, PharmatagError
from pharmatag.utils.atomic import check_paths_disjoint

logger = logging.getLogger(__name__)


def _build_option(metavar: str, help: str, *names: str) -> object:
    return typer.Option(*names, metavar=metavar, help=help)


def train(
    corpus_paths: Annotated[
        list[Path], typer.Argument(metavar="CORPUS...", help="Annotated documents.")
    ],
    out: Annotated[Path, _build_option("MODEL", "The output directory of the model.")],
    dev: Annotated[
        Path | None, _build_option("CORPUS", "The validation documents. [default: held out]")
    ] = None,
    group_field: Annotated[
        str | None, _build_option("NAME", "Hold out entire groups. [default: a patient field]")
    ] = None,
    recipe: Annotated[
        str | None, _build_option("NAME", "fast (the default), best, distilled, or a paper's run.")
    ] = None,
    ade_label: Annotated[
        str | None, _build_option("LABEL", "The label of a positive sentence. [default: ADE]")
    ] = None,
    text: Annotated[
        Path | None, _build_option("UNLABELLED", "Documents for word vectors and pseudo-labels.")
    ] = None,
    unlabelled_field: Annotated[
        str | None, _build_option("NAME", "The text column or key of --text.")
    ] = None,
    names: Annotated[
        Path | None, _build_option("LIST", "A gazetteer, such as a formulary.")
    ] = None,
    vectors: Annotated[Path | None, _build_option("FILE", "Pretrained word vectors.")] = None,
    parent: Annotated[
        Path | None, _build_option("MODEL", "A model to fine-tune.", "--from")
    ] = None,
    encoder: Annotated[
        str | None, _build_option("NAME", "For best: a Hugging Face encoder, or its directory.")
    ] = None,
    teacher: Annotated[
        Path | None, _build_option("MODEL", "For distilled: the teacher. [default: train best]")
    ] = None,
    overrides: Annotated[
        list[str] | None, _build_option("KEY=VALUE", "Override the recipe: max_epochs=10.", "--set")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 1,
    threads: Annotated[int, typer.Option(min=1)] = 1,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    id_field: IdFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Train a model on annotated documents. After an interruption, the same command resumes."""
    if find_spec("torch") is None:
        raise PharmatagError(
            "training requires torch: install pharmatag's `train` extra (`pip install '.[train]'`)"
        )
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)
    from pharmatag.corpora.directory_corpus import find_split_paths
    from pharmatag.formats.reading import read
    from pharmatag.training.options import TrainOptions
    from pharmatag.training.resource_builder import ResourcePaths
    from pharmatag.training.user_training import train_user_model

    issues: list[InputIssue] = []

    def read_documents(path: Path) -> list[Document]:
        check_paths_disjoint(path, out)
        return list(
            read(
                path,
                on_problem=issues.append,
                format=format,
                text_field=text_field,
                id_field=id_field,
                encoding=encoding,
            )
        )

    for path in filter(None, [text, names, vectors]):
        check_paths_disjoint(path, out)
    corpora = {}
    for corpus_path in corpus_paths:
        split_paths = find_split_paths(corpus_path)
        split_names = ["train", "dev"] if "dev" in split_paths and not dev else ["train"]
        if split_paths["train"] != corpus_path:
            logger.info("%s is split: reading its %s", corpus_path, " and ".join(split_names))
        corpora[corpus_path] = {name: read_documents(split_paths[name]) for name in split_names}
    dev_documents = read_documents(dev) if dev else None
    options = TrainOptions(
        output_directory=out,
        resource_paths=ResourcePaths(text, names, vectors),
        recipe_name=recipe,
        overrides=overrides or [],
        ade_label=ade_label,
        parent_directory=parent,
        encoder_name=encoder,
        teacher_directory=teacher,
        group_field=group_field,
        unlabelled_field=unlabelled_field,
        encoding=encoding,
        seed=seed,
    )
    train_user_model(corpora, dev_documents, issues, options)
