"""What the import contracts in pyproject.toml cannot say about where things live."""

import ast
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import rayfleet
from rayfleet.checks import rules
from rayfleet.checks.rule import Rule
from rayfleet.conventions import labels
from tests.support.rules import CASES

PACKAGE = Path(rayfleet.__file__).parent


def _top_level(path):
    return ast.parse(path.read_text()).body


def test_every_module_under_rules_defines_a_rule():
    modules = pkgutil.walk_packages(rules.__path__, f"{rules.__name__}.")
    without = [
        module.name
        for module in modules
        if not module.ispkg
        and not any(isinstance(one, Rule) for one in vars(import_module(module.name)).values())
    ]
    assert without == []


def test_every_rule_module_is_where_the_import_contract_looks():
    folder = PACKAGE / "checks/rules"
    for path in folder.rglob("*.py"):
        if path.name == "__init__.py":
            assert len(_top_level(path)) == 1, f"{path} holds more than its docstring"
        else:
            assert path.parent.parent == folder


def test_no_rule_is_declared_where_the_catalogue_does_not_look():
    outside = [
        path
        for path in PACKAGE.rglob("*.py")
        if "\n@rule(" in path.read_text() and not path.is_relative_to(PACKAGE / "checks/rules")
    ]
    assert outside == []


def test_no_module_defines_a_well_known_label_again():
    known = {value for name, value in vars(labels).items() if name.isupper()}
    again = [
        f"{path.relative_to(PACKAGE)}: {node.value.value}"
        for path in PACKAGE.rglob("*.py")
        for node in _top_level(path)
        if path != Path(labels.__file__)
        and isinstance(node, ast.Assign)
        and isinstance(node.value, ast.Constant)
        and node.value.value in known
    ]
    assert again == [], "Import these from rayfleet.conventions.labels."


def test_a_check_of_plain_manifests_loads_no_stack_models_or_renderers():
    program = (
        "import sys; from rayfleet.cli.main import main; main(sys.argv[1:]);"
        "sys.exit(' '.join(sorted(sys.modules.keys() & {'rayfleet.spec.stack', "
        "'rayfleet.spec.workload', 'rayfleet.graph'})) or 0)"
    )
    command = [sys.executable, "-c", program, "check", CASES / "flavor-name-differs" / "good.yaml"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)

    assert "Checked" in result.stdout
    assert result.stderr == "", "Put a name that rules share with renderers in conventions/."
