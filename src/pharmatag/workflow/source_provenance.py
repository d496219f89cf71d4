"""The origin, licence and digests of each data source that a study's parameters select."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pharmatag.report.provenance import describe_pos_tagger, hash_files, redact_value
from pharmatag.report.report_data import CORPUS_ROLE_PREFIX, SourceProvenance
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def iter_sources(
    params: Params, experiment_by_corpus: Mapping[str, str]
) -> Iterator[SourceProvenance]:
    """Yield the sources of the corpora and experiments in `experiment_by_corpus`.

    Merging publications deduplicates sources by equality, so the strings here must stay stable.
    """

    def describe_source(
        role: str, origins: list[str | None], licence: str, *source_paths: Path
    ) -> SourceProvenance:
        origin = " ".join(redact_value(list(filter(None, origins)), params.local_data))
        digests = {
            name: digest for path in source_paths for name, digest in hash_files(path).items()
        }
        return SourceProvenance(role, origin, licence, digests)

    experiments = set(experiment_by_corpus.values())
    for name, experiment in experiment_by_corpus.items():
        corpus, is_custom = params.get_corpora(experiment)[name], experiment == "own"
        # Only the splits are hashed: the issue log in their directory contains local paths.
        split_paths = [
            paths.get_split_path(experiment, name, split) for split in ("train", "dev", "test")
        ]
        yield describe_source(
            CORPUS_ROLE_PREFIX + name,
            [corpus.path]
            if is_custom or corpus.path
            else [download.url for download in corpus.downloads],
            corpus.licence,
            *(split_paths if is_custom else [paths.get_raw_path(experiment) / name]),
        )
    for name, vectors in params.vectors.items():
        if vectors.experiment in experiments:
            yield describe_source(
                f"Vectors: {name}",
                [vectors.url, vectors.path, vectors.model],
                vectors.licence,
                paths.get_vectors_path(vectors.experiment, name),
            )
    for name, trained_vectors in params.learned_vectors.items():
        if trained_vectors.experiment in experiments:
            yield describe_source(
                f"Vectors: {name}",
                ["fastText on", trained_vectors.text],
                "that of the text",
                paths.get_vectors_path(trained_vectors.experiment, name),
            )
    for name, encoder in params.encoders.items():
        if name in experiments and getattr(params.experiments, name).encoder_recipes:
            yield describe_source(
                f"Encoder: {name}",
                [encoder.name or "untrained"],
                encoder.licence,
                paths.get_encoder_path(name),
            )
    if "nlnde" in experiments:
        configs = [params.get_recipe(run).model for run in params.get_runs("nlnde")]
        taggers = {config.pos_tagger for config in configs if config.word_features}
        for tagger in sorted(filter(None, taggers)):
            yield describe_pos_tagger(tagger, params.local_data)
        wikidata, scielo = params.wikidata, params.scielo
        yield describe_source(
            "Gazetteers",
            [wikidata.endpoint, wikidata.graph, "in place of Wikidata" if wikidata.graph else None],
            wikidata.licence,
            paths.WIKIDATA,
        )
        yield describe_source(
            "Unlabelled text",
            [
                scielo.api,
                scielo.records,
                *scielo.archives,
                None if scielo.api else "in place of SciELO",
            ],
            scielo.licence,
            paths.SCIELO,
        )
