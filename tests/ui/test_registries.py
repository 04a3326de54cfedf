import subprocess
import sys

from earmark.session.steps.registry import get_logic_class
from earmark.study.steps import list_step_kinds
from earmark.ui.plots.chart import ChartGroup
from earmark.ui.plots.registry import CHART_GROUP_LOADERS
from earmark.ui.steps import STEP_VIEWS


def test_study_session_and_ui_register_the_same_step_kinds():
    assert len({get_logic_class(kind) for kind in list_step_kinds()}) == len(list_step_kinds())
    # A tournament's pages use the "compare" view, and "board" is a response mode of "tune".
    # The experimenter enters an audiogram in a dialog.
    assert STEP_VIEWS.keys() ^ list_step_kinds() == {"tournament", "board", "audiogram"}


def test_every_plot_type_has_a_chart_group_for_that_type():
    modules = {sys.modules[plot_type.__module__] for plot_type in CHART_GROUP_LOADERS}
    names = {name for module in modules for name in dir(module) if "Plot" in name}
    assert names == {plot_type.__name__ for plot_type in CHART_GROUP_LOADERS}
    for plot_type, load_group_class in CHART_GROUP_LOADERS.items():
        group_class = load_group_class()
        assert issubclass(group_class, ChartGroup)
        assert group_class.__orig_bases__[0].__args__ == (plot_type,)


def test_importing_the_home_window_imports_no_plotting_or_table_library():
    script = "import sys, earmark.ui.home.window; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "earmark.ui.tools" in modules
    assert not {"pyqtgraph", "matplotlib", "pandas", "sklearn"} & set(modules)
