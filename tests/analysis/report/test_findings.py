import numpy as np
import pandas as pd

from earmark.analysis.reading.source import read_source
from earmark.analysis.report.emotion_map import iter_map_section
from earmark.analysis.report.findings import build_summary_plot, iter_findings
from earmark.analysis.report.questions import iter_question_parts
from earmark.analysis.report.study import build_report
from earmark.analysis.results import analyse_dataset
from earmark.analysis.settings import FitSettings
from tests.analysis.panels import Design, simulate_table


def analyse_table(table, tmp_path):
    table.to_csv(tmp_path / "answers.csv", index=False)
    return analyse_dataset(read_source(tmp_path / "answers.csv")).questions


def test_findings_separate_general_differences_from_those_of_one_programme(tmp_path):
    subject, programme, item = np.indices((10, 5, 3)).reshape(3, -1)
    rating = np.random.default_rng(0).normal(20, 1, len(item))
    rating += 50 * (item == 0) + 20 * ((item == 1) & (programme == 0))
    names = np.array(["good", "uneven", "poor"])[item]
    table = pd.DataFrame({"subject": subject, "programme": programme, "item": names})
    (result,) = analyse_table(table.assign(rating=rating), tmp_path)
    (text,), plot = iter_findings([result]), build_summary_plot(result)
    assert text.text.startswith("The conditions differ: F(2, 8.0) = ")
    assert text.text.endswith(
        "2 generalise to other programmes. 1 is shown for these programmes only."
    )
    assert plot.draw.args[1:3] == (["good", "uneven", "poor"], ["a", "b", "b"])
    texts = [getattr(part, "text", "") for part in iter_question_parts(result)]
    assert any("these programmes only: uneven > poor." in text for text in texts)


def test_findings_name_no_highest_item_without_evidence_or_connection(write_table):
    def get_findings(rows):
        results = analyse_dataset(read_source(write_table("a,b,winner\n" + rows)))
        return next(iter_findings(results.questions)).text

    assert "w has the highest score" in get_findings("w,x,w\ny,z,y\nw,y,w\n" * 20)
    assert "highest" not in get_findings("w,x,w\ny,z,y\nw,y,w\n")
    assert "no single order" in get_findings("w,x,w\ny,z,y\n" * 20)


def test_map_regions_of_three_subjects_contain_the_intervals(tmp_path):
    rng, design = np.random.default_rng(1), Design("choice", subject_count=3, trial_count=20)
    tables = [simulate_table(rng, design)[0].assign(question=q) for q in ("valence", "arousal")]
    results = analyse_table(pd.concat(tables), tmp_path)
    (section,) = iter_map_section(results)
    confidence, spread = section.parts
    ratios = confidence.draw.args[2][:, 0] / results[0].group_fit.estimate.margin
    assert ((ratios > 1.2) & (ratios < 1.4)).all()  # 2.45 / 1.96 for normal errors
    assert spread.draw.args[3].shape == (3, 6, 2)


def test_findings_skip_reference_and_anchor_and_name_equivalent_codecs(write_table):
    means = {"reference": 97, "aac": 61, "opus": 60, "mp3": 40, "anchor": 10}
    rng = np.random.default_rng(0)
    rows = [f"S{s},{i},{m + rng.uniform(-2, 2)}\n" for s in range(12) for i, m in means.items()]
    dataset = read_source(write_table("subject,item,rating\n" + "".join(rows)))
    overview = build_report(analyse_dataset(dataset, FitSettings(margin=5))).sections[0]
    text = overview.parts[0].text
    assert "under test, aac has the highest score" in text
    assert "mp3 the lowest" in text
    assert "none of 4 pairs with the reference, and for 1 of 6 other pairs (aac ≈ opus)." in text
    assert [plot.name for plot in overview.list_plots()] == ["summary"]


def test_report_on_discrimination_opens_with_its_finding_and_figure(write_table):
    rows = [f"S{s},ref,x,1\nS{s},ref,y,{t % 2}\n" for s in range(6) for t in range(8)]
    dataset = read_source(write_table("subject,a,b,correct\n" + "".join(rows)))
    document = build_report(analyse_dataset(dataset))
    text, plot = document.sections[0].parts[:2]
    assert text.text.endswith("above chance for 1 of 2 pairs: x (100% correct).")
    assert document.list_plots() == [plot]
