"""The commands that dvc.yaml runs. Each module defines `run_stage(params, *arguments)`."""

# A module is imported only when its command runs, because several import torch. The code hash of
# a command covers the module that is named here and everything that the module imports.
STAGE_MODULES = {
    "fetch": "pharmatag.workflow.stages.fetch",
    "prepare": "pharmatag.workflow.stages.prepare",
    "prepare-own": "pharmatag.workflow.stages.prepare_custom_corpus",
    "vectors": "pharmatag.workflow.stages.import_vectors",
    "learn-vectors": "pharmatag.workflow.stages.train_vectors",
    "encoder": "pharmatag.workflow.stages.fetch_encoder",
    "wikidata": "pharmatag.workflow.stages.fetch_wikidata",
    "scielo": "pharmatag.workflow.stages.fetch_scielo",
    "overlap": "pharmatag.workflow.stages.filter_overlap",
    "pos": "pharmatag.workflow.stages.tag_pos",
    "gazetteer": "pharmatag.workflow.stages.build_gazetteer",
    "annotate": "pharmatag.workflow.stages.annotate",
    "train": "pharmatag.workflow.stages.train",
    "teach": "pharmatag.workflow.stages.pseudo_label",
    "predict": "pharmatag.workflow.stages.predict",
    "score": "pharmatag.workflow.stages.score",
    "report": "pharmatag.workflow.stages.report",
}
