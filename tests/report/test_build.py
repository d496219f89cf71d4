import json
import shutil
import subprocess
from dataclasses import replace
from html import escape
from itertools import product

import pandas as pd
import pytest
from lxml import html
from report_factories import (
    ABLATIONS,
    CONFIG_DIRECTORY,
    MGADE_RUNS,
    NLNDE_RUNS,
    RECIPES,
    WORDS,
    iter_score_rows,
    make_report_data,
    make_score_fields,
    read_page_text,
    read_table,
    write_report,
)

from pharmatag import Document, Entity, PharmatagError, Sentence
from pharmatag.evaluation.document_counts import CALIBRATION_COLUMNS
from pharmatag.evaluation.split_scorer import SplitScorer
from pharmatag.report.report_data import AttentionExample, ExperimentSummary
from pharmatag.weak_supervision.confusion import ConfusionMatrix


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return make_report_data(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def report(data, tmp_path_factory):
    """The directory of a report that has every optional table."""
    directory = tmp_path_factory.mktemp("report")
    config_directory = shutil.copytree(CONFIG_DIRECTORY, directory / "config")
    (config_directory / "peers.csv").write_text(
        "system,corpus,f1,tokens_per_second,training_seconds\n"
        "spaCy,pharmaconer,0.5,20000,\nFlair,pharmaconer,,9000,70\n"
        "fast,pharmaconer,0.6,300000,9\nspaCy,unused-corpus,0.1,1,1\n"
    )
    (config_directory / "learning-curve.csv").write_text(
        "system,corpus,documents,seed,split,f1\nfast,pharmaconer,100,1,dev,0.7\n"
        "fast,pharmaconer,25,1,dev,0.4\nfast,pharmaconer,25,2,dev,0.6\nspaCy,pharmaconer,25,1,dev,0.3\n"
    )
    bins = [
        ("pharmaconer", run, seed, "test", "entity", low, low + 0.1, 5, low + 0.05, low, seed / 100)
        for run, seed, low in product(["fast", "best"], [1, 2, 3], [0.5, 0.7, 0.9])
    ]
    counts = [("test", "X", 7, 3, 4, 6), ("test", "Y", 0, 0, 0, 2)]
    columns = ["split", "label", "names", "correct", "predicted", "gold"]
    words = ["Rash", "a" * 90, "<b>"]
    data = replace(
        data,
        config_directory=config_directory,
        calibration=pd.DataFrame(bins, columns=CALIBRATION_COLUMNS),
        curves={("pharmaconer", "fast"): [pd.Series([0.5, 0.8, 0.7], [1, 2, 3])]},
        gazetteer_counts={"pharmaconer": pd.DataFrame(counts, columns=columns)},
        attention_examples=[
            AttentionExample("pharmaconer", "s4", words, ["a", "b"], [[0.25, 0.75]] * 3)
        ],
        environment={"Commit": "c" * 40},
        params_yaml=f"url: {'x' * 300}",
    )
    return write_report(data, directory)


def test_nlnde_tables_have_mean_std_and_published_scores(report):
    table = read_table(report, "nlnde-table-1-pharmaconer")
    assert list(table.index) == ["s1", "s2", "s3", "s4", "s5"]
    assert list(table.loc["s1", ["Seeds", "Dev F1", "Test P", "Test F1"]]) == [3, 82, 77, 72]
    assert table.loc["s1", "Test F1 SD"] == 1
    assert list(table["Paper, test F1"].dropna()) == [85.4, 86.1, 85.6, 86.2, 88.6]
    assert list(table["Paper, dev F1"].dropna()) == [85.6, 86.4, 87.5, 88.0, 88.3]
    assert "72.0 ± 1.0" in read_page_text(report)
    assert (
        read_table(report, "nlnde-ablations-pharmaconer").loc["s5-no-decay", "Test F1 change"]
        == -10
    )
    assert {"Test F1 PROTEINAS", "Test F1 UNCLEAR"} < set(
        read_table(report, "nlnde-types-pharmaconer")
    )


def test_mgade_tables_list_only_runs_with_scores(report):
    sentences, entities = (
        read_table(report, "mgade-table-1-ade"),
        read_table(report, "mgade-table-2-ade"),
    )
    assert list(sentences.index[:3]) == ["last", "attn", "joint-attn"]
    assert list(entities.index) == ["bilstm", "bilstm-crf", "joint-attn", "mgade", "mgade-crf"]
    assert list(sentences.loc[["mgade", "always yes"], "Test Matthews"]) == [0.62, 0]
    assert sentences["Seeds"].isna().tolist() == list(sentences.index == "always yes")
    assert sentences["Test F1 SD"].isna().all()  # undefined for one seed
    assert list(read_table(report, "mgade-table-3-entities-ade").index) == [*ABLATIONS, "mgade"]
    assert not list(report.glob("tables/*table*phee*"))


def test_mgade_tables_mark_every_corpus_except_made(report):
    assert (
        read_table(report, "mgade-table-1-ade").loc["mgade", "Paper, MADE (another corpus) F1"]
        == 75
    )
    assert read_table(report, "mgade-table-1-made").loc["mgade", "Paper, test F1"] == 75
    assert (
        read_page_text(report).count("Neither open corpus") == 3
    )  # two verdict sections, one table section
    assert (
        read_table(report, "mgade-verdicts-ade").columns[-1] == "Paper, MADE 1.0 (another corpus)"
    )
    assert "Paper" in read_table(report, "mgade-verdicts-made")
    cells = html.parse(report / "report.html").xpath("//table[@class='test-results']//td[4]")
    cell_texts = {" ".join(cell.text_content().split()) for cell in cells}
    assert {"on MADE 1.0: +14.0", "paper +14.0, above"} <= cell_texts
    assert "Neither open corpus" in (report / "tables" / "mgade-table-2-ade.tex").read_text()
    assert "Neither open corpus" not in (report / "tables" / "mgade-table-2-made.tex").read_text()


def test_page_is_self_contained_and_lists_preset_and_sources(report):
    assert "substitutes" in read_page_text(report)
    assert "<script>cases</script>" in read_page_text(report)
    assert not html.parse(report / "report.html").xpath("//script | //link")


def test_page_starts_with_verdicts(report):
    table = read_table(report, "nlnde-verdicts-pharmaconer")
    assert table["Verdict"].groupby(level=0, sort=False).first().to_dict() == {
        "S2 beats S1": "holds",
        "Each step gains on dev": "fails",
        "On test, S3 and S4 alone gain little": "holds",
        "On test, S5 beats all": "fails",
        "Attention favours byte-pair vectors": "not run",
        "Domain words shift attention to the domain vectors": "not run",
        "Attention ignores characters": "not run",
    }
    assert list(table.iloc[1][["Difference", "Paper", "Against our interval"]]) == [
        10,
        0.7,
        "below",
    ]
    assert "Only s5-no-additions" in (report / "tables/nlnde-verdicts-pharmaconer.md").read_text()
    assert r"\begin{longtable}{p{" in (report / "tables/nlnde-verdicts-pharmaconer.tex").read_text()
    assert read_page_text(report).index("Lange, Adel") < read_page_text(report).index("S2 beats S1")
    assert read_page_text(report).index("S2 beats S1") < read_page_text(report).index("Table 1")
    assert "MGADE on PHEE not the paper's corpus" in read_page_text(report)
    assert "MADE 1.0 not the paper's corpus" not in read_page_text(report)


def test_recipe_tables_include_best_paper_run_and_ablations(report):
    table = read_table(report, "recipes-entities-pharmaconer")
    assert table["Also trained on dev"].to_dict() == {"fast": False, "best": True, "s2": False}
    assert r"best \dag{}" in (report / "tables" / "recipes-entities-pharmaconer.tex").read_text()
    changes = read_table(report, "recipes-ablations-entities-pharmaconer").loc["fast-no-names"]
    assert (
        list(changes[["Dev F1 change", "Test F1 change low", "Test F1 change high"]]) == [-10] * 3
    )
    errors = read_table(report, "recipes-calibration-pharmaconer").loc["fast"]
    assert list(errors[["Seeds", "Entity ECE Test", "Entity ECE Test SD"]]) == [3, 2, 1]


@pytest.mark.parametrize("query", ["split == 'test'", "run == 'best'"])
def test_dagger_does_not_depend_on_dev_rows(query, tmp_path):
    data = make_report_data(tmp_path, has_mgade=False)
    data = replace(data, **make_score_fields(data.scores.query(query).values.tolist()))
    report = write_report(data, tmp_path)
    is_marked = read_table(report, "recipes-entities-pharmaconer")["Also trained on dev"]
    assert list(is_marked.index[is_marked]) == ["best"]
    assert "best †" in read_page_text(report)


def test_report_includes_gazetteer_and_benchmark_tables(report):
    table = read_table(report, "nlnde-gazetteers-pharmaconer").fillna(-1)
    assert table.to_numpy().tolist() == [[7, 50, 75], [0, 0, -1]]
    baselines = read_table(report, "recipes-peers-pharmaconer").fillna(-1)
    assert baselines.to_numpy().tolist() == [[50, 20000, -1], [-1, 9000, 70], [60, 300000, 9]]
    curve = read_table(report, "recipes-documents-pharmaconer")
    assert list(curve["Dev F1 fast"].items()) == [(25, 50), (100, 70)]
    assert read_page_text(report).count("not from this study") == 4
    assert not list(report.glob("*/*unused-corpus*"))


def test_page_lists_unscored_paper_runs(data, tmp_path):
    rows = list(iter_score_rows("pharmaconer", RECIPES, "entity", "all"))
    for measure in ("sentence", "sentence-always-yes"):
        rows += iter_score_rows("ade", ["fast"], measure, "all")
    data = replace(data, **make_score_fields(rows))
    report = write_report(data, tmp_path)
    assert not list(report.glob("tables/*-table-*"))
    assert set(read_table(report, "nlnde-verdicts-pharmaconer")["Verdict"]) == {"not run"}
    assert f"Not run in this study: {', '.join(NLNDE_RUNS)}." in read_page_text(report)
    assert list(read_table(report, "recipes-entities-pharmaconer").index) == ["fast", "best"]


MEASUREMENT_SCRIPT = """
onload = () => {
  document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, word = page.querySelector(".heatmap span");
    const getWeight = () => frame.contentWindow.getComputedStyle(word, "::after").content;
    const initialWeight = getWeight();
    word.focus();
    page.querySelector("details").open = true;
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      brokenImageCount: [...page.images].filter(image => !image.naturalWidth).length,
      weight: [initialWeight, getWeight()],
    };
  }));
};
"""


def test_page_fits_viewport_and_shows_weight_on_focus(report, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not installed")
    # The page's policy blocks scripts and a window cannot be 360 px wide, so iframes are used.
    page = escape((report / "report.html").read_text("utf-8"))
    frames = "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (360, 1280))
    harness = tmp_path / "harness.html"
    harness.write_text(
        f'<meta charset="utf-8"><script>{MEASUREMENT_SCRIPT}</script>{frames}', "utf-8"
    )
    options = (
        "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --disable-quic --dump-dom"
    )
    command = [browser, *options.split(), f"--user-data-dir={tmp_path}", harness.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
    measurements = json.loads(html.fromstring(dom).body.text)
    assert (
        measurements == [{"overflow": 0, "brokenImageCount": 0, "weight": ["none", '"0.25"']}] * 2
    )


def test_sample_preset_is_marked_as_another_corpus(data, tmp_path):
    report = write_report(replace(data, preset="sample"), tmp_path)
    headers = [
        header
        for path in report.glob("tables/*.csv")
        for header in pd.read_csv(path)
        if "Paper," in header
    ]
    assert headers
    assert all("another corpus" in header for header in headers)
    assert "only show that the pipeline works" in read_page_text(report)
    assert "invented sample in place of PharmaCoNER" in read_page_text(report)


def test_report_builds_without_test_scores_or_any_scores(data, tmp_path):
    scores = data.scores.query("split == 'dev'")
    dev_report = write_report(replace(data, **make_score_fields(scores.values.tolist())), tmp_path)
    assert read_table(dev_report, "nlnde-verdicts-pharmaconer")["Result"].tolist()[:2] == [
        "holds",
        "not run",
    ]
    assert not any(
        "est" in header for header in read_table(dev_report, "nlnde-table-1-pharmaconer")
    )
    assert read_table(dev_report, "mgade-table-2-ade").loc["mgade", "Dev F1"] == 92
    empty_report = write_report(replace(data, **make_score_fields([])), tmp_path)
    assert "No run has been scored" in read_page_text(empty_report)
    assert all("verdicts" in path.name for path in empty_report.glob("tables/*"))


def test_report_escapes_user_names_in_every_format(data, tmp_path):
    run, label = "=1+1", "<i>a_b|50%&\\"
    gold = [Document("a", "Rash. No.", [Entity(0, 4, label)], [Sentence(0, 5, True)])]
    scorer = SplitScorer(gold, train=[], ignore=[], also_ignoring={})
    scores = scorer.score_predictions(gold, has_entities=True, has_sentences=True).scores
    rows = [("../ward", run, 1, "test", *key, *values) for key, values in scores.items()]
    experiments = {"own": ExperimentSummary(["../ward"], [run, "untrained"])}
    report = write_report(
        replace(data, experiments=experiments, **make_score_fields(rows)), tmp_path
    )
    csv, markdown, latex = (path.read_text() for path in sorted(report.glob("tables/own-types*")))
    assert csv.splitlines()[1].startswith("'=1+1,1,100.0")
    assert r"\<i\>a\_b\|50%\&\\" in markdown
    assert r"\textless{}i\textgreater{}a\_b\textbar{}50\%\&\textbackslash{}" in latex
    assert label in read_page_text(report)
    assert "Matthews" in read_page_text(report)


def test_report_is_deterministic_and_plots_special_characters(data, tmp_path):
    weights, tags = [0.7, 0.2, 0.1], ["B-ADE", "O", "O"]
    examples = [
        AttentionExample("pharmaconer", run, WORDS, ["characters", "$x"], [[0.25, 0.75]] * 3)
        for run in ("s4", "s5")
    ] + [
        AttentionExample("ade", run, WORDS, [], None, weights, weights, 0.9, tags)
        for run in MGADE_RUNS[5:9]
    ]
    matrix = ConfusionMatrix(["O", "B-X", "I-X"], [[97, 3, 0], [1, 3, 0], [0, 0, 0]])
    scores = data.scores.query("corpus == 'pharmaconer'")
    data = replace(
        data, scores=scores, confusion_matrices={"pharmaconer": matrix}, attention_examples=examples
    )
    files, rebuilt_files = (
        {path.name: path.read_bytes() for path in write_report(data, tmp_path / name).rglob("*.*")}
        for name in "ab"
    )
    assert files == rebuilt_files
    assert sorted(name for name in files if name.endswith(".png")) == [
        "mgade-figure-1-ade.png",
        "mgade-figure-2-ade.png",
        "mgade-figure-3-ade.png",
        "mgade-figure-4-ade.png",
        "nlnde-figure-2-pharmaconer.png",
        "nlnde-figure-3-pharmaconer.png",
        "nlnde-figure-4-paper-pharmaconer.png",
        "nlnde-figure-4-pharmaconer.png",
    ]
    assert b"From the first seed of s5." in files["report.html"]
    for fraction in (b"0.97", b"0.03", b"0.25", b"0.75"):  # An SVG comment contains each text.
        assert b"<!-- %s -->" % fraction in files["nlnde-figure-3-pharmaconer.svg"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  nlnde-types:", "  nlnde-typos:", "captions.nlnde-types is missing"),
        ("introduction:", "intro:", "introduction: missing"),
        ("runs:", "runs: [", "line"),
    ],
)
def test_build_report_writes_nothing_for_invalid_captions(data, tmp_path, old, new, message):
    path = shutil.copytree(CONFIG_DIRECTORY, tmp_path / "config") / "captions.yaml"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(PharmatagError, match=message):
        write_report(replace(data, config_directory=path.parent), tmp_path)
    assert not (tmp_path / "report").exists()
