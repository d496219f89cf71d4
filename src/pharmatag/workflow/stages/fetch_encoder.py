"""Download an experiment's pretrained encoder, or create a randomly initialized one."""

from pharmatag.sources.huggingface import create_random_encoder, load_pretrained
from pharmatag.utils.atomic import write_atomically
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params
from pharmatag.workflow.schema import PaperName


def run_stage(params: Params, experiment: PaperName) -> None:
    """Save the encoder and the tokenizer of `experiment` in the Hugging Face format."""
    config = params.encoders[experiment]
    components = (
        load_pretrained(config.name, revision=config.revision)
        if config.name
        else create_random_encoder()
    )
    with write_atomically(paths.get_encoder_path(experiment)) as temporary_directory:
        for component in components:
            component.save_pretrained(temporary_directory)
