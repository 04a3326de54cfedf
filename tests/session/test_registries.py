from earmark.session.export.registry import STEP_EXPORTERS
from earmark.session.steps.registry import STEP_LOGIC_LOADERS
from earmark.study.steps import list_step_kinds


def test_every_step_kind_has_logic_and_an_exporter():
    assert set(STEP_LOGIC_LOADERS) == set(STEP_EXPORTERS) == set(list_step_kinds())
