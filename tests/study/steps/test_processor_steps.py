import pytest

from earmark.session.randomization import compute_step_order
from earmark.sound.processors import Range
from earmark.sound.processors.compressor import Compressor
from earmark.sound.processors.equaliser import Equaliser
from earmark.study.definition import Study
from earmark.study.issues import StudyValidationError
from earmark.study.templates.studies import create_study
from earmark.study.validation.loading import load_study
from earmark.study.validation.validator import validate_study

TUNE = "- {kind: tune, name: mine, processor: quantiser, trials: 9}\n"


@pytest.mark.parametrize(
    ("processor_yaml", "expected"),
    [
        ("Equalizer", Equaliser()),
        (
            "{kind: equaliser, bands: 100, gain_db: ['-1,5', '1,5']}",
            Equaliser(bands=[100], gain_db=[-1.5, 1.5]),
        ),
        (
            "{Kind: EQUALISER, Q: '1,5', Gain dB: {Low: -6, High: 6, Step: '1,5'}}",
            Equaliser(q=1.5, gain_db=Range(low=-6, high=6, step=1.5)),
        ),
        (
            "{kind: equaliser, band-gain-db: {100: 3, 300: [-3, 0]}}",
            Equaliser(band_gain_db={100: 3, 300: [-3, 0]}),
        ),
        (
            "{kind: compressor, attack_ms: '2,5', ratio: {values: [4, 1, 2]}}",
            Compressor(attack_ms=2.5, ratio={"values": [1, 2, 4]}),
        ),
    ],
)
def test_processor_parses_input_variants_and_round_trips_json(
    write_noise_study, processor_yaml, expected
):
    study = load_study(write_noise_study(f"- {{kind: tune, processor: {processor_yaml}}}"))
    assert study.steps[0].processor == expected
    assert Study.model_validate(study.model_dump(mode="json")).steps[0].processor == expected


@pytest.mark.parametrize(
    ("steps", "expected_message"),
    [
        ("- {kind: tune, processor: equalisr}", "Did you mean 'equaliser'?"),
        ("- {kind: tune, processor: {gain_db: 3}}", "a processor needs a kind"),
        ("- {kind: tune, processor: {kind: gain, gian_db: [1, 2]}}", "Did you mean 'gain_db'?"),
        ("- {kind: tune, processor: {kind: gain, gain_db: {low: 1, hihg: 2}}}", "mean 'high'?"),
        ("- {kind: tune, processor: {kind: gain, gain_db: [3, 3]}}", "from 3 to 3 is empty"),
        ("- {kind: tune, processor: {kind: gain, gain_db: lots}}", "'lots' is not a range"),
        ("- {kind: tune, processor: {kind: gain, gain_db: 3}}", "every parameter is held fixed"),
        ("- {kind: tune, processor: {kind: equaliser, bands: [24000]}}", "half the sampling rate"),
        ("- {kind: tune, processor: gain, answer: board, trials: 51}", "holds 50 balls"),
        ("- {kind: tune, processor: gain, answer: board, repeats: 0.1}", "Delete `repeats`"),
        ("- {kind: tune, processor: gain, model: {kernel: ppk}}", "ppk"),
        ("- {kind: tune, processor: gain}", "a level that `weighting` restores"),
        (TUNE * 2, "'mine' is taken"),
        ("- {kind: tournament}\n" + TUNE, "Put a `tune` step before it"),
        (TUNE + "- {kind: tournament, of: mien}", "Did you mean 'mine'?"),
        (TUNE + "- {kind: tournament, against: [unprocesed]}", "Did you mean 'unprocessed'?"),
        (TUNE + "- {kind: tournament, against: Mine}", "in the tournament twice"),
        (TUNE + "- {kind: tournament, after: 10}", "only 9 trials"),
        (
            "- {kind: rest, shuffle: a}\n"
            "- {kind: tune, processor: noise, stays_with_previous: true}\n"
            "- {kind: tournament}\n- {kind: rest, shuffle: a}",
            "after its tournament",
        ),
        (
            TUNE + "- {kind: tune, processor: noise}\n- {kind: tournament, against: step 2}",
            "another processor",
        ),
        ("- {kind: threshold, processor: compressor}", "varies one parameter"),
        ("- {kind: threshold, processor: gain, waveform: true}", "reveal the answer"),
    ],
)
def test_invalid_processor_step_error_gives_line_and_cause(
    write_noise_study, steps, expected_message
):
    with pytest.raises(StudyValidationError) as exc_info:
        validate_study(write_noise_study(steps))
    assert any(
        expected_message in message and "study.yaml, line" in message
        for message in exc_info.value.messages
    )


def test_counterbalance_moves_search_with_its_tournament(make_noise_study):
    steps = "".join(
        f"- {{kind: tune, name: {name}, processor: noise, counterbalance: all}}\n"
        f"- {{kind: tournament, of: {name}, stays_with_previous: true}}\n"
        for name in "ab"
    )
    assert compute_step_order(make_noise_study(steps).study, 2, seed=0) == [2, 3, 0, 1]


@pytest.mark.parametrize("name", ["equaliser", "compressor"])
def test_processor_templates_accept_user_audio(name, write_noise_study, tmp_path):
    write_noise_study("")
    validated = validate_study(create_study(name, tmp_path / "new", tmp_path / "audio"))
    assert [stimulus.id for stimulus in validated.step_resources[1].stimuli] == ["rain", "wind"]


def test_tune_weighting_none_disables_loudness_matching(make_noise_study):
    validated = make_noise_study("- {kind: tune, processor: gain, weighting: None}")
    assert validated.study.steps[0].get_processing().weighting is None
