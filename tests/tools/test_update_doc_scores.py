import re
from dataclasses import replace
from io import StringIO

import pandas as pd
import pytest
from factories import ROOT
from report_factories import REFERENCE_DIRECTORY, make_report_data, write_publication_data
from update_doc_scores import DocScoreRenderer, update_pages

from pharmatag import PharmatagError

RENDERED_CONTENT = re.compile(r"(-->)(?:(?!<!--).)*(<!-- /)", re.DOTALL)
SCORES = """corpus,run,seed,split,measure,label,precision,recall,f1
ade,fast,1,dev,entity,all,0,0,0.5
ade,fast,1,test,entity,all,0,0,0.80
ade,fast,2,test,entity,all,0,0,0.82
ade,fast,1,test,sentence-matthews-rescaled,all,0,0,0.75
ade,best,1,test,entity,all,0,0,0.9
"""
CALIBRATION = """corpus,run,seed,split,measure,low,ece
ade,fast,1,test,entity,0.8,0.01
ade,fast,1,test,entity,0.9,0.01
ade,fast,2,test,entity,0.9,0.03
"""
PAGE = """F1 is <!-- score fast ade test entity all f1 -->{}<!-- /score -->.

<!-- scores
runs: [best, fast]
columns:
  F1: ade test entity all f1
  ECE: ade test entity all ece
  MCC: ade test sentence all matthews
  Paper: ade test entity all paper
-->{}<!-- /scores -->

<!-- table verdicts -->{}<!-- /table -->

`<!-- score x -->` and
```
<!-- scores
```
"""
TABLE = """

| Run | Seeds | F1 | ECE | MCC | Paper |
| :-- | --: | --: | --: | --: | --: |
| best † | 1 | 90.0 | – | – | – |
| fast | 2 | 81.0 ± 1.4 | 2.0 ± 1.4 | 0.50 | 63.0 |

† Also trained on dev.

"""


@pytest.fixture
def directory(tmp_path):
    data = replace(
        make_report_data(tmp_path),
        scores=pd.read_csv(StringIO(SCORES)),
        calibration=pd.read_csv(StringIO(CALIBRATION)),
        runs_trained_on_dev={("ade", "best"), ("phee", "fast")},
    )
    write_publication_data(data, tmp_path)
    (tmp_path / "published.csv").write_text(
        "corpus,run,split,measure,label,precision,recall,f1\nade,fast,test,entity,all,,,0.63\n"
    )
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "verdicts.md").write_text("holds\n")
    return tmp_path


def test_docs_match_reference_study(tmp_path):
    renderer = DocScoreRenderer(REFERENCE_DIRECTORY)
    texts = {
        page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    }
    pages = [
        page for page, text in texts.items() if re.search("<!-- (scores?|table|verdicts)", text)
    ]
    assert ROOT / "README.md" in pages
    for page in pages:
        # Without this, a directive that the renderer skips would pass the comparison.
        cleared_text = RENDERED_CONTENT.sub(r"\1\2", texts[page])
        assert cleared_text != texts[page]
        (copy := tmp_path / page.name).write_text(cleared_text, "utf-8")
        assert renderer.render_page(copy) == texts[page], f"{page.name} is stale: run `make docs`"


def test_update_pages_rewrites_only_stale_pages(directory):
    page = directory / "page.md"
    page.write_text(PAGE.format("99.9", "", "old"), "utf-8")
    assert update_pages(directory, [page]) == [page]
    assert page.read_text("utf-8") == PAGE.format("81.0 ± 1.4", TABLE, "\n\nholds\n\n")
    assert update_pages(directory, [page]) == []
    (directory / "scores.csv").write_text(SCORES.replace("0.82", "0.84"))
    assert update_pages(directory, [page]) == [page]


def test_verdict_directive_renders_one_column_per_table(directory):
    for name, verdict in {"one": "holds", "two": "undecided"}.items():
        rows = f"Claim,Verdict,Result\nZ,fails,holds\nZ,fails,fails\nA,{verdict},{verdict}\n"
        (directory / "tables" / f"{name}.csv").write_text(rows)
    page = directory / "page.md"
    page.write_text("<!-- verdicts columns: {ADE: one, PHEE: two} --><!-- /verdicts -->")
    assert DocScoreRenderer(directory).render_page(page).splitlines()[2:6] == [
        "| Claim | ADE | PHEE |",
        "| :-- | :-- | :-- |",
        "| Z | fails | fails |",
        "| A | holds | undecided |",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("score fast", "score slow", "md:1: the publication has no score for slow"),
        ("all f1 -->", "f1 -->", "md:1: the column .* must be CORPUS"),
        ("<!-- /score -->", "", "md:1: <!-- /score --> is missing"),
        ("[best, fast]", "[bets, fast]", "md:3: the publication has no score for bets"),
        ("ECE: ade", "ECE: phee", "md:3: the publication has no score for ECE"),
        ("runs:", "run:", "md:3: runs: missing"),
        ("table verdicts", "table nonexistent", "md:12: .*nonexistent"),
    ],
)
def test_update_pages_reports_invalid_directive_and_writes_nothing(directory, old, new, message):
    page, text = directory / "page.md", PAGE.format("", "", "").replace(old, new)
    page.write_text(text, "utf-8")
    with pytest.raises(PharmatagError, match=message):
        update_pages(directory, [page])
    assert page.read_text("utf-8") == text
