import pytest

from pharmatag import PharmatagError
from pharmatag.report.captions import load_baselines

HEADER = "system,corpus,f1,tokens_per_second,training_seconds\n"


@pytest.mark.parametrize("delimiter", ",;\t")
def test_load_baselines_reads_spreadsheet_export(delimiter, tmp_path):
    text = "\ufeffSystem,Corpus,F1,tokens_per_second,training_seconds\r\n,,,,\r\na, b ,0.5,9,\r\n"
    (tmp_path / "peers.csv").write_bytes(text.replace(",", delimiter).encode())
    assert load_baselines(tmp_path).fillna(-1).to_numpy().tolist() == [["a", "b", 0.5, 9, -1]]


@pytest.mark.parametrize("text", ["", "Results 2027\nsystem,corpus,f1\n", "system,corpus\na,b\n"])
def test_load_baselines_rejects_invalid_header(text, tmp_path):
    (tmp_path / "peers.csv").write_text(text)
    with pytest.raises(PharmatagError, match=r"peers\.csv"):
        load_baselines(tmp_path)


def test_load_baselines_rejects_f1_in_percent(tmp_path):
    (tmp_path / "peers.csv").write_text(f"{HEADER}a,b,85,,")
    with pytest.raises(PharmatagError, match=r"peers\.csv: f1 is 85; it must be in \[0, 1\]"):
        load_baselines(tmp_path)
