from earmark.analysis.reading.source import read_source
from earmark.analysis.report.methods import describe_methods
from earmark.analysis.results import analyse_dataset
from earmark.session.simulated_sessions import simulate_sessions
from tests.studies import make_study


def test_board_report_counts_excerpts_and_clips_intervals(tmp_path):
    step = "{kind: tune, answer: board, trials: 4, processor: {kind: equaliser, bands: [300]}}"
    study = make_study(tmp_path, f"title: T\nstimuli: audio\nsteps: [{step}]")
    simulate_sessions(study, tmp_path / "s", 2, 0)
    results = analyse_dataset(read_source(tmp_path / "s"))
    assert "Each subject heard 1 excerpt," in " ".join(describe_methods(results))
    [span] = study.study.steps[0].processor.parameters.values()
    [setting] = results.procedures.searches[0].settings
    assert span.low <= setting.low <= setting.mean <= setting.high <= span.high
