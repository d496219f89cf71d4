"""Download or copy an experiment's corpora in their published formats."""

import shutil
from pathlib import Path

from pharmatag.errors import PharmatagError
from pharmatag.sources.download import download_file
from pharmatag.utils.atomic import write_atomically
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def run_stage(params: Params, experiment: str) -> None:
    """Write the files of each corpus of `experiment` to the experiment's raw directory."""
    with write_atomically(paths.get_raw_path(experiment)) as temporary_directory:
        for name, corpus in params.get_corpora(experiment).items():
            if corpus.path:
                directory = params.resolve_local_path(corpus.path)
                files = filter(Path.is_file, directory.rglob("*"))
                source_paths = {path.relative_to(directory): path for path in files}
                if not source_paths:
                    raise PharmatagError(f"{directory}: the path of corpus {name} has no files")
            else:
                downloads = (
                    download_file(file.url, sha256=file.sha256) for file in corpus.downloads
                )
                source_paths = {Path(path.name): path for path in downloads}
            for relative_path, source_path in source_paths.items():
                target_path = temporary_directory / name / relative_path
                target_path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source_path, target_path)
