import pytest

from earmark.study.stimuli.processing import Processing
from earmark.study.templates.studies import create_study, list_templates
from earmark.study.validation.validator import validate_study


@pytest.mark.parametrize("name", ["equaliser", "compressor"])
def test_shipped_cache_covers_demo_studies(name, monkeypatch, tmp_path):
    """On failure, regenerate it with `python -m earmark.study.shipped_cache`."""
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    (demo,) = (template for template in list_templates() if template.name == name)
    measure = Processing.measure_extremes
    monkeypatch.delattr(Processing, "measure_extremes")
    validated = validate_study(demo.path)
    assert validate_study(create_study(name, tmp_path / "new")).trial_count == validated.trial_count
    stimulus = validated.step_resources[0].stimuli[0]
    peak, loudness, *_ = measure(
        validated.study.steps[0].get_processing(), stimulus.path, validated.rate
    )
    info = validated.step_resources[0].infos[stimulus.id]
    assert (info.true_peak, info.loudness_lufs) == pytest.approx((1.122 * peak, loudness), rel=0.01)
