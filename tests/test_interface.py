"""The command line and Python offer one interface, and Python's explains itself."""

import ast
import inspect
import re
from collections import defaultdict
from pathlib import Path

import pytest
from typer.main import get_command

import ordomics
from ordomics.cli import app
from ordomics.options import command_line_spelling, option
from tests.cli.running import run

SOURCE = Path(ordomics.__file__).parent
FUNCTIONS = [name for name in ordomics.__all__ if inspect.isfunction(getattr(ordomics, name))]
FUNCTION_OF_COMMAND = {
    **{name: name for name in ("inspect", "discover", "mine", "deep", "enrich")},
    **{name: name for name in ("score", "train", "predict", "cluster", "figures")},
    "sensor locate": "locate_spots",
    "sensor read": "read_sensor",
    "sensor simulate": "simulate_sensor",
    "sensor train": "train_sensor",
    "sensor calibrate": "calibrate_sensor",
    "sensor predict": "predict_sensor",
}
PYTHON_ONLY = {"progress", "client"}
COMMAND_LINE_ONLY = {"--quiet", "--debug"}
# In Python, these are the function `estimate` and the method `Inspection.save`.
OTHER_CALLS = {"mine": {"--estimate"}, "deep": {"--estimate"}, "inspect": {"--save", "--force"}}

each_command = pytest.mark.parametrize("name", FUNCTION_OF_COMMAND)
each_function = pytest.mark.parametrize("name", FUNCTIONS)


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(commands(get_command(app)))


def parameters(function_name):
    return inspect.signature(getattr(ordomics, function_name)).parameters


def is_argument(parameter):
    return parameter.param_type_name == "argument"


def test_every_command_but_the_demo_has_a_function():
    assert set(COMMANDS) == {*FUNCTION_OF_COMMAND, "demo"}


@each_command
def test_a_command_and_its_function_offer_the_same_options(name):
    own = COMMANDS[name].params
    keywords = set(list(parameters(FUNCTION_OF_COMMAND[name]))[sum(map(is_argument, own)) :])
    with command_line_spelling():
        keyword_of = {option(key, value): key for key in keywords for value in (True, False)}
    # An option that has no keyword stays a flag, and so shows in the comparison.
    offered = {
        next((keyword_of[flag] for flag in each.opts if flag in keyword_of), each.opts[0])
        for each in own
        if not is_argument(each)
    }
    assert offered - COMMAND_LINE_ONLY - OTHER_CALLS.get(name, set()) == keywords - PYTHON_ONLY


@each_command
def test_a_command_leaves_its_function_the_same_defaults(name, monkeypatch, tmp_path):
    function, calls = FUNCTION_OF_COMMAND[name], []
    signature = inspect.signature(getattr(ordomics, function))

    def record_call(*arguments, **keywords):
        calls.append(signature.bind(*arguments, **keywords).arguments)
        raise ordomics.InputError("the call was recorded.")

    monkeypatch.setattr(ordomics, function, record_call)
    words = [] if name == "inspect" else ["-o", tmp_path]
    required = [each for each in COMMANDS[name].params if each.required]
    for each in required:
        words += ["2"] if is_argument(each) else [each.opts[0], "2"]
    assert "the call was recorded" in run(*name.split(), *words).stderr
    set_here = {"out", "progress", *(each.name for each in required)}
    set_here.update(list(signature.parameters)[: sum(map(is_argument, required))])
    passed = {key: value for key, value in calls[0].items() if key not in set_here}
    assert passed == {key: signature.parameters[key].default for key in passed}


@each_function
def test_every_keyword_is_named_and_typed(name):
    for each in parameters(name).values():
        assert each.kind is not each.VAR_KEYWORD
        assert each.annotation is not each.empty, each.name


@each_function
def test_the_docstring_describes_every_parameter_the_result_and_a_use(name):
    _, *parts = re.split(
        r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(getattr(ordomics, name)), flags=re.M
    )
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert {"Parameters", "Returns", "Examples"} <= set(sections)
    entries = re.findall(r"^\*?(\w[\w, ]*) : .+\n(?: .*\n)*? +\S", sections["Parameters"], re.M)
    described = [each for entry in entries for each in entry.split(", ")]
    assert sorted(described) == sorted(parameters(name))
    assert ">>> " in sections["Examples"]


@each_function
def test_a_mistyped_keyword_is_pythons_own_error(name):
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'sede'"):
        getattr(ordomics, name)(sede=1)


@pytest.mark.parametrize(
    ("name", "others"), [("discover", {}), ("deep", {}), ("enrich", {"gene_sets": "sets.gmt"})]
)
def test_a_message_names_the_option_as_the_user_wrote_it(name, others, tmp_path):
    (path := tmp_path / "matrix.tsv").write_text("gene\ta\tb\tc\ng\t1\t2\t3.5\nh\t2\t3\t4.5\n")
    with pytest.raises(ordomics.OptionError, match=r"^`top` must be at least 1"):
        getattr(ordomics, name)(path, top=0, **others)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in others.items()]
    done = run(name, path, "--top", 0, *flags, "-o", tmp_path / "out")
    assert done.exit_code == 2
    assert done.stderr.startswith("Error: --top must be at least 1")


def syntax_trees():
    for path in sorted(SOURCE.rglob("*.py")):
        yield path.relative_to(SOURCE).as_posix(), ast.parse(path.read_text("utf-8"))


def test_every_class_that_is_not_private_says_what_it_is():
    silent = [
        f"{path}: {node.name}"
        for path, tree in syntax_trees()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef) and node.name[0] != "_" and not ast.get_docstring(node)
    ]
    assert not silent, "\n".join(silent)


def test_no_two_classes_that_are_not_private_share_a_name():
    homes = defaultdict(list)
    for path, tree in syntax_trees():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and node.name[0] != "_":
                homes[node.name].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_only_the_command_line_spells_a_flag():
    """Elsewhere `option` spells it, so that Python's users read the keyword."""
    ours = {flag for each in COMMANDS.values() for one in each.params for flag in one.opts}
    ours |= {
        flag for each in COMMANDS.values() for one in each.params for flag in one.secondary_opts
    }
    spelt = [
        f"{path}:{node.lineno}: {flag}"
        for path, tree in syntax_trees()
        if not path.startswith("cli/") and path != "options.py"
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", node.value)
        if flag in ours
    ]
    assert not spelt, "\n".join(spelt)
