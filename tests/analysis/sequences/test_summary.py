from datetime import datetime, timedelta

import numpy as np
import pytest


def test_pewee_song_matches_reference_entropies(run_json, shared_data):
    (song,) = run_json("predictability", shared_data / "pewee/sequences.csv")["sequences"]
    assert (song["length"], song["entropy_unordered"]) == (1327, pytest.approx(1.4728, abs=1e-4))
    assert song["entropy_rate"] < 0.4018
    assert song["upper_bound"] > song["markov"] > song["upper_bound_unordered"]


def test_sensor_log_gives_curves_and_shared_information(run_json, write_table, tmp_path):
    start = datetime(2024, 3, 12, 20)

    def analyse_log(time_format, *extra_options):
        rows = "".join(
            f"{start + timedelta(minutes=m):{time_format}},c{cell},{(-1) ** m * cell}\n"
            for m, cell in enumerate(np.arange(600) // 10 % 3)
        )
        options = ("--symbol", "cell", "--signal", "motion", "--window", 5, *extra_options)
        return run_json("predictability", write_table("time,cell,motion\n" + rows), *options)

    result = analyse_log("%Y-%m-%dT%H:%M:%S", "--to", tmp_path / "p.html")
    assert analyse_log("%d.%m.%Y %H:%M") == analyse_log("%m/%d/%Y %H:%M") == result
    assert [(sequence["length"], sequence["states"]) for sequence in result["sequences"]] == [
        (120, 3)
    ] * 2
    assert result["shared"][0]["shared_information"] == pytest.approx(1)
    assert [point["minutes"] for point in result["sequences"][0]["by_window"]][::11] == [1, 60]
    assert (tmp_path / "p.html").read_text(encoding="utf-8").count("<svg") == 3
