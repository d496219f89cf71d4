import pytest

from pharmatag.errors import PharmatagError
from pharmatag.sources.gazetteer_rdf import convert_title_to_label, write_graph
from pharmatag.sources.local_servers import serve_rdf
from pharmatag.sources.wikidata import fetch_names

CLASSES = ["Q8047", "Q11364", "Q8054", "Q47154513", "Q11173", "Q12140", "Q7187"]
NAME_WITH_ESCAPES = 'a "b" \\n\x01 <c> .'


@pytest.fixture
def gazetteer_directory(tmp_path):
    contents = {
        "spanish-substances.tsv": "name\tkind\nPepsina\tenzyme\n\nLitio (metal)\tchemical\n",
        "nomenclator.txt": "heparina\n\n",
        "hgnc.tsv": "name\tkind\tid\np53\talias\tH:1\nTP53\tsymbol\tH:1\n",
        "famplex.tsv": f"name\tkind\tid\n{NAME_WITH_ESCAPES}\tfamily\tF:a b\n",
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content, encoding="utf-8-sig", newline="\r\n")
    return tmp_path


def convert_and_fetch_names(directory, graph_path):
    write_graph(directory, graph_path)
    with serve_rdf(graph_path) as endpoint:
        return fetch_names(endpoint, CLASSES, languages=["es"], contact="", cache=None)


@pytest.mark.parametrize(
    ("title", "label"),
    [
        ("Ácido fólico", "ácido fólico"),
        ("Litio (medicamento)", "litio"),
        ("Vitamina C", "vitamina C"),
        ("Acetil-CoA", "acetil-CoA"),
        ("Poli(A)", "poli(A)"),
        *((title, title) for title in ["ADN ligasa", "NaCl", "N-butil-litio", "P53"]),
    ],
)
def test_convert_title_to_label_normalizes_title(title, label):
    assert convert_title_to_label(title) == label


def test_write_graph_assigns_names_to_classes(gazetteer_directory):
    assert convert_and_fetch_names(gazetteer_directory, gazetteer_directory / "graph.ttl") == [
        ("Q11173", "LOCAL-wikipedia-2", "litio"),
        ("Q12140", "LOCAL-nomenclator-3", "heparina"),
        ("Q7187", "LOCAL-hgnc-4", "TP53"),
        ("Q7187", "LOCAL-hgnc-4", "p53"),
        ("Q8047", "LOCAL-wikipedia-1", "pepsina"),
        ("Q8054", "LOCAL-famplex-5", NAME_WITH_ESCAPES),
    ]


@pytest.mark.parametrize("row", ["Sal\tspice", "Sal"])
def test_write_graph_reports_line_of_invalid_row(gazetteer_directory, row):
    (gazetteer_directory / "spanish-substances.tsv").write_text(f"name\tkind\n{row}\n")
    with pytest.raises(PharmatagError, match=r"spanish-substances\.tsv:2"):
        write_graph(gazetteer_directory, gazetteer_directory / "graph.nt")
    assert not (gazetteer_directory / "graph.nt").exists()


def test_write_graph_keeps_every_name_of_real_gazetteers(shared_data, tmp_path):
    directory = shared_data / "names"
    line_count = sum(len(path.read_bytes().splitlines()) for path in directory.iterdir())
    header_count = len(list(directory.glob("*.tsv")))
    assert (
        len(convert_and_fetch_names(directory, tmp_path / "graph.nt")) == line_count - header_count
    )
