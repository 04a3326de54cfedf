import re

import numpy as np
import pytest
from scipy.stats import iqr, sem

from tests.studies import run_cli


def test_report_uses_itu_terms_while_json_keeps_the_ids(capsys, run_json, write_table):
    rows = [f"S{s},{p},anchor35,{20 + s}\nS{s},{p},codec,{60 - s}\n" for s in (1, 2) for p in "xy"]
    path = write_table("subject,programme,item,rating\n" + "".join(rows))
    assert list(run_json("fit", path)["questions"]["preference"]["scores"]) == ["codec", "anchor35"]
    output = run_cli(capsys, "fit", path)[1]
    assert re.search(r"^condition +score +SE +95% CI lower +95% CI upper", output, re.MULTILINE)
    assert re.search(r"^Low anchor \(3\.5 kHz\) +21\.50 ", output, re.MULTILINE)


def test_standard_error_is_that_of_the_subjects_means(capsys, write_table):
    ratings = {"S1": (40, 50), "S2": (60, 70), "S3": (20, 30), "S4": (80, 90)}
    rows = [f"{s},{p},x,{r}\n" for s, pair in ratings.items() for p, r in enumerate(pair)]
    output = run_cli(capsys, "fit", write_table("subject,programme,item,rating\n" + "".join(rows)))
    cells = re.search(r"^x +(.*)", output[1], re.MULTILINE)[1].split()
    values = np.array([*ratings.values()])
    expected = [55, sem(values.mean(axis=1)), values.std(ddof=1), 55, iqr(values)]
    assert [float(cells[i]) for i in (0, 1, 4, 5, 6)] == pytest.approx(expected, abs=0.005)
