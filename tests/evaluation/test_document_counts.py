import numpy as np
import pandas as pd

from pharmatag.evaluation.document_counts import ScoreKey, load_f1_ratios, save_details


def test_saved_counts_load_with_any_label_and_memory_layout(tmp_path):
    key, counts = ScoreKey("c", "r", "dev", "entity", 'a/"b'), np.arange(6).reshape(3, 2).T
    save_details(tmp_path / "c", {(key, 7): counts}, pd.DataFrame())
    assert load_f1_ratios([tmp_path / "c"])[key][7].tolist() == [[0, 6], [2, 8]]
