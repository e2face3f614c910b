"""Every example of the manual runs: each page's blocks in order, and each file of examples/.

A page starts in a folder of its own, as after `make demo`, but with 40 pairs and no network. Builds
and trainings are cut to a few rows and one step, `push` is a dry run, and plots are saved blank.
The checkpoints are those of manual_stand_ins.py. A TOML block is a spec, and is built. A block
whose first line is a comment with a file name, such as `# my_module.py`, is saved as that file.

These are parsed, and not run:

- a command or a Python block with a comment that starts with "# needs", as in "# needs a GPU";
- a shell block with a script of baselines/ or benchmarks/, since those measure for hours;
- other projects' programs, which install, log in, run tests or call a hosted model.
"""

import argparse
import ast
import contextlib
import glob
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import datasets
import evaluate
import huggingface_hub
import manual_stand_ins
import pytest
from manual_blocks import PAGES, blocks_of, commands_of
from matplotlib.figure import Figure
from support import ROOT, require_blender

import editclevr_hf as ec
from editclevr_hf.builder.generate import workers
from editclevr_hf.builder.validate import dataset as validation
from editclevr_hf.cli.main import main, make_parser

pytestmark = pytest.mark.slow

NEEDS = "# needs"
MEASURING_SCRIPT = re.compile(r"^python (baselines|benchmarks)/", re.MULTILINE)
OTHER_PROGRAMS = ("apt-get", "hf", "inspect", "pip", "pytest", "source", "python -m lmms_eval")
SAVED_AS = re.compile(r"# ([\w.]+\.(?:py|toml))\n")
LANGUAGES = {"python", "sh", "toml", "json", "text", "{eval-rst}", "{toctree}"}
RUN_BY_TEST_VLM_EXAMPLES = {"fine_tune_vlm.py", "grpo_vlm.py"}

ROWS_OF_LARGEST_SPLIT = 6
ADDED_OPTIONS = {
    "push": ["--dry-run"],
    "train": ["--steps", "1", "--frames", "2", "--batch-size", "2"],
    "study": ["--steps", "1", "--batch-size", "2"],
}
ONE_GRPO_STEP = {
    "max_steps": 1,
    "num_generations": 2,
    "per_device_train_batch_size": 2,
    "max_completion_length": 2,
    "bf16": False,
}


def build_a_few_rows(directory, *, build=ec.build, **options):
    spec = options.get("spec") or options.get("benchmark", "editclevr")
    if not isinstance(spec, ec.Spec):
        spec = ec.Spec.load(spec)
    if spec.world == "clevrtex":
        require_blender()
    largest = max(split.size for split in spec.splits.values())
    return build(directory, **options | {"scale": ROWS_OF_LARGEST_SPLIT / largest})


def grpo_config_of_one_step(config, *arguments, **options):
    return config(*arguments, **options | ONE_GRPO_STEP)


def save_blank(_figure, *arguments, save=Figure.savefig, **options):
    """Leave out the slow drawing of a figure, which the tests of the reports do."""
    save(Figure((1, 1)), *arguments, **options)


@pytest.fixture(scope="module")
def demo_folder(tiny_original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shutil.copytree(tiny_original, folder / "editclevr")
    for name in ("examples", "render"):  # for the files that commands name
        shutil.copytree(ROOT / name, folder / name)
    manual_stand_ins.save_all(folder)
    return folder


@pytest.fixture
def after_the_demo(demo_folder, tmp_path, monkeypatch):
    import trl  # not above, where it would slow down the collection of the quick tests

    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "clone"))
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(evaluate.config, "HF_EVALUATE_OFFLINE", True)
    monkeypatch.setattr(ec, "build", build_a_few_rows)
    monkeypatch.setattr(ec, "ask", partial(ask_briefly, ec.ask))
    monkeypatch.setattr(trl, "GRPOConfig", partial(grpo_config_of_one_step, trl.GRPOConfig))
    monkeypatch.setattr(Figure, "savefig", save_blank)
    # Starting a process would cost more than its few rows.
    for module in (workers, validation):
        monkeypatch.setattr(module, "process_pool", lambda _: ThreadPoolExecutor(1))
    ec.register()
    yield
    ec.unregister()
    for file in Path.cwd().glob("*.py"):
        sys.modules.pop(file.stem, None)


def ask_briefly(ask, model, *arguments, **options):
    """Stop a checkpoint after two tokens, since a random one never ends its reply."""
    if isinstance(model, str) and Path(model).is_dir():
        options["max_new_tokens"] = 2
    return ask(model, *arguments, **options)


def run_script(path, arguments=()):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(path.parent)
        patch.setattr(sys, "argv", [str(path), *arguments])
        runpy.run_path(str(path), run_name="__main__")


class Parsed(Exception):
    """Ends a script once it has accepted its arguments."""


def parse_script(path, arguments):
    def parse_and_stop(parser, parse=argparse.ArgumentParser.parse_args):
        parse(parser)
        raise Parsed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed):
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        run_script(path, arguments)


def run_editclevr(arguments, output_file=None):
    expanded = []
    for word in arguments:
        expanded += sorted(glob.glob(word)) or [word]  # noqa: PTH207
    with contextlib.ExitStack() as stack:
        if output_file:
            file = stack.enter_context(Path(output_file).open("w", encoding="utf-8"))
            stack.enter_context(contextlib.redirect_stdout(file))
        assert main(expanded + ADDED_OPTIONS.get(arguments[0], [])) == 0


def run_make(arguments, only_parse):
    """Check that the target exists, and run the `editclevr` commands of its recipe."""
    line = ["make", "--dry-run", "--directory", ROOT, *arguments]
    recipe = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    for command in re.findall(r"^\S*/bin/editclevr (.*)", recipe.replace("\\\n", ""), re.MULTILINE):
        if only_parse:
            make_parser().parse_args(shlex.split(command))
        else:
            run_editclevr(shlex.split(command))


def run_command(command, only_parse):
    match command.words:
        case ["editclevr", *arguments] if not only_parse:
            run_editclevr(arguments, command.output_file)
        case ["editclevr", *arguments] | ["accelerate", "launch", "-m", "editclevr_hf", *arguments]:
            make_parser().parse_args(arguments)
        case ["make", *arguments]:
            run_make(arguments, only_parse)
        case ["python", script, *arguments] if script.endswith(".py") and only_parse:
            parse_script(ROOT / script, arguments)
        case ["python", script, *arguments] if script.endswith(".py"):
            run_script(ROOT / script, arguments)
        case _:
            assert " ".join(command.words).startswith(OTHER_PROGRAMS), "an unknown program"


def run_shell(block):
    subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
    measures = bool(MEASURING_SCRIPT.search(block.text))
    for command in commands_of(block):
        print(f"$ {command.line}")
        run_command(command, only_parse=measures or NEEDS in command.line)


def run_python(block):
    tree = ast.parse(block.text, block.place)
    if NEEDS in block.text:
        tree.body = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(tree, block.place, "exec"), {"__name__": "__main__"})


def build_spec(text, folder):
    Path("block.toml").write_text(text, "utf-8")
    assert ec.build(folder, spec="block.toml")


def has_examples(page):
    return any(block.language in ("python", "sh", "toml") for block in blocks_of(page))


def files_without_a_test():
    """Return the files of examples/, but for those that another test runs with its own options."""
    files = sorted(path for path in (ROOT / "examples").iterdir() if path.is_file())
    return [path for path in files if path.name not in RUN_BY_TEST_VLM_EXAMPLES]


def test_every_block_is_of_a_known_language():
    blocks = [block for page in PAGES for block in blocks_of(page)]
    assert [block.place for block in blocks if block.language not in LANGUAGES] == []


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if has_examples(page)],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
@pytest.mark.usefixtures("after_the_demo")
def test_a_pages_examples_run_in_order(page):
    for number, block in enumerate(blocks_of(page)):
        print(f"--- {block.place}")
        if saved_as := SAVED_AS.match(block.text):
            Path(saved_as[1]).write_text(block.text, "utf-8")
        match block.language:
            case "python":
                run_python(block)
            case "sh":
                run_shell(block)
            case "toml":
                build_spec(block.text, f"block-{number}")
            case "json":
                json.loads(block.text)


@pytest.mark.parametrize("path", files_without_a_test(), ids=lambda path: path.name)
@pytest.mark.usefixtures("after_the_demo")
def test_a_file_of_examples_runs(path, capsys):
    if path.suffix == ".toml":
        build_spec(path.read_text("utf-8"), "built")
        return
    run_script(path)
    if "print(" in path.read_text("utf-8"):
        assert re.search(r"[01]\.\d{3}", capsys.readouterr().out), "it prints no score"
