import inspect
import pkgutil
import sys
from importlib.metadata import version

from earmark.cli import COMMANDS
from tests.studies import run_cli


def test_every_command_module_is_registered_under_its_name():
    module_names = {function.__module__ for function in COMMANDS.values()}
    (package_name,) = {name.rpartition(".")[0] for name in module_names}
    function_name = COMMANDS["check"].__name__
    modules = [
        pkgutil.resolve_name(f"{package_name}.{info.name}")
        for info in pkgutil.iter_modules(sys.modules[package_name].__path__)
    ]
    assert {
        inspect.getmodulename(module.__file__).rstrip("_"): getattr(module, function_name)
        for module in modules
        if hasattr(module, function_name)
    } == COMMANDS


def test_version_option_prints_the_installed_version(capsys):
    assert run_cli(capsys, "--version")[:2] == (0, f"Earmark {version('earmark')}\n")
