import pkgutil

import pytest

from earmark.study import steps
from earmark.study.json_schema import get_description, get_step_schema
from earmark.study.steps import STEP_TITLES, get_step_class, list_step_kinds


def test_every_step_module_is_registered():
    modules = pkgutil.iter_modules(steps.__path__)
    assert sorted(module.name for module in modules if not module.ispkg) == list_step_kinds()


def test_step_titles_are_unique():
    assert len(set(STEP_TITLES.values())) == len(list_step_kinds())


@pytest.mark.parametrize("kind", list_step_kinds())
def test_registered_schema_has_its_kind_and_documents_every_field(kind):
    assert get_step_class(kind).model_fields["kind"].default == kind
    fields = get_step_schema(kind)["properties"]
    assert {name for name, field in fields.items() if not get_description(field)} <= {"kind"}


def test_check_trials_are_capped_at_a_third_of_the_trials():
    assert get_step_class("compare")(trials=8, checks=16).check_count == 2
