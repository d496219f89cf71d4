"""Run the `paper` preset against loopback servers."""

import gzip
import json
import re
import socket
import tarfile
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler

from factories import ROOT, SAMPLE, load_english_split
from gensim.models.fasttext import FastText, save_facebook_model
from vector_samples import SENTENCES, train_piece_model
from workflow_helpers import create_short_study, read_score_keys, run_command, run_dvc_repro

from pharmatag.formats import jsonl
from pharmatag.sources.local_servers import serve_articles, serve_http, serve_rdf
from pharmatag.workflow.params import Params
from pharmatag.workflow.template import update_params


def create_loopback_study(directory, address, overrides):
    """Create a study with the `paper` preset in which `address` replaces every host."""
    params_path = create_short_study(directory, preset="paper") / "params.yaml"
    text = re.sub(r"https://\S*/", f"{address}/", params_path.read_text())
    params_path.write_text(re.sub(r"sha256: \w+", "sha256: null", text))
    update_params(params_path, overrides)
    assert not Params.from_file(
        params_path
    ).encoders  # An encoder name implies the Hugging Face Hub.
    assert set(re.findall(r"https?://([^:/]+)", params_path.read_text())) == {"127.0.0.1"}
    return directory


def write_corpus_files(directory):
    """Write the sample texts in the published formats of the three corpora."""
    with zipfile.ZipFile(directory / "pharmaconer.zip", "w") as archive:
        for split in ("train", "dev", "test"):
            for case in jsonl.load_documents(SAMPLE / "spanish" / f"{split}.jsonl"):
                stem = f"pharmaconer/{split}-set_1.1/{split}/subtrack1/{case.id}"
                lines = [
                    f"T{entity.start}\t{entity.label} {entity.start} {entity.end}\t{entity.text}"
                    for entity in case.entities
                ]
                archive.writestr(f"{stem}.txt", case.text)
                archive.writestr(f"{stem}.ann", "\n".join(lines))
    pairs, negatives, events = [], [], []
    for index, sentence in enumerate(load_english_split("train")):
        entities_by_label = {entity.label: entity for entity in sentence.entities}
        if not {"ADE", "Drug"} <= entities_by_label.keys():
            negatives.append(f"{index} NEG {sentence.text}")
            continue
        mentions = entities_by_label["ADE"], entities_by_label["Drug"]
        pairs.append(
            f"{index}|{sentence.text}"
            + "".join(f"|{entity.text}|{entity.start}|{entity.end}" for entity in mentions)
        )
        effect, drug = ({"text": [[entity.text]], "start": [[entity.start]]} for entity in mentions)
        event = {"event_type": "Adverse_event", "Effect": effect, "Treatment": {"Drug": drug}}
        record = {
            "id": f"{index}_1",
            "context": sentence.text,
            "annotations": [{"events": [event]}],
        }
        events.append(json.dumps(record))
    files = {"DRUG-AE.rel": pairs, "ADE-NEG.txt": negatives, "train.json": events[20:]}
    for name, lines in (files | {"dev.json": events[:10], "test.json": events[10:20]}).items():
        (directory / name).write_text("\n".join(lines) + "\n")


def write_vector_files(directory, sources):
    """Write small vector files with the formats and the names of `sources`."""
    words = " ".join(SENTENCES).split()
    fasttext = FastText([words], vector_size=8, min_count=1, bucket=50, epochs=1, workers=1)
    save_facebook_model(fasttext, str(directory / "model.bin"))
    fasttext.wv.save_word2vec_format(str(directory / "w2v.bin"), binary=True)
    fasttext.wv.save_word2vec_format(str(directory / "glove.txt"), write_header=False)

    def get_served_path(url):
        return directory / url.rpartition("/")[2]

    get_served_path(sources["general"].url).write_bytes(
        gzip.compress((directory / "model.bin").read_bytes())
    )
    for name, file_name in {"domain": "model.bin", "glove": "glove.txt"}.items():
        with zipfile.ZipFile(get_served_path(sources[name].url), "w") as archive:
            archive.write(directory / file_name, f"nested/directory/{sources[name].member}")
    get_served_path(sources["bytepair"].pieces_url).write_bytes(train_piece_model())
    with tarfile.open(get_served_path(sources["bytepair"].url), "w:gz") as archive:
        archive.add(directory / "w2v.bin", "data/es/es.wiki.bpe.vs200000.d300.w2v.bin")


def test_paper_preset_names_unreachable_source(tmp_path):
    with socket.socket() as unconnectable_socket:  # It is bound, but does not listen.
        unconnectable_socket.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unconnectable_socket.getsockname()[1]}"
        study = create_loopback_study(tmp_path, address, {})
        log = run_command(study, "snakemake", "--cores", "1", "stage_fetch_nlnde", status=1)
    assert all(text in log for text in (address, "--preset sample", "--preset offline"))
    assert "Traceback" not in log


def test_paper_preset_builds_report(tmp_path):
    write_corpus_files(tmp_path)
    write_vector_files(tmp_path, Params.from_file(ROOT / "params.yaml").vectors)
    with (
        serve_http(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as address,
        serve_rdf(SAMPLE / "wikidata.ttl") as endpoint,
        serve_articles(SAMPLE / "articles.jsonl") as api,
    ):
        overrides = {
            "wikidata.endpoint": endpoint,
            "scielo.api": api,
            "scielo.min_characters": 0,
            "scielo.requests_per_second": 1000.0,
            "families.nlnde.model.pos_tagger": None,
            "families.nlnde.training.noisy_sentences": 100,
            **{f"families.{name}.model.lstm_width": 16 for name in ("nlnde", "mgade")},
            **{f"families.{name}.training.max_epochs": 1 for name in ("nlnde", "mgade")},
        }
        study = create_loopback_study(tmp_path / "study", address, overrides)
        run_dvc_repro(study, "report")
    corpora = read_score_keys(study / "results" / "scores.csv", "corpus")
    assert corpora == {("pharmaconer",), ("ade",), ("phee",)}
