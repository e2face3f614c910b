"""Commands that run and score models."""

import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import editclevr_hf as ec
from editclevr_hf.cli.imports import IMPORT_PATH, imported, task_name
from editclevr_hf.cli.options import (
    add_dataset,
    add_device,
    add_hardware,
    add_limits,
    add_protocol,
    command,
    layer_choice,
)
from editclevr_hf.progress import logger

_BASELINE_OPTIONS = (
    "checkpoint",
    "layer",
    "device",
    "precision",
    "compile",
    "points_per_side",
    "mask_cache",
    "clusters",
)


def add_to(commands: Any) -> None:
    add = command(commands, "run", run, "encode a dataset with a model, and score it")
    add("name", metavar="MODEL", help="a baseline or control, a checkpoint id, or module:encoder")
    add_dataset(add, "--data")
    add_protocol(add)
    add("-o", "--output", type=Path, metavar="FILE", help="the result (default: runs/MODEL.json)")
    add("--submission", type=Path, metavar="FILE", help="default: beside the result")
    add("--name", dest="model", help="the model's name in the result")
    add("--batch-size", type=int, metavar="N", help="default: 16")
    add("--seed", type=int, metavar="N", help="of the model's own random numbers (default: 0)")
    add("--checkpoint", metavar="DIR", help="for slot models: what `train` wrote")
    add(
        "--layer",
        type=layer_choice,
        action="append",
        metavar="N|all",
        help="pool this block or stage (default: the output); may repeat, for a result each",
    )
    add_hardware(add)
    add("--points-per-side", type=int, metavar="N", help="SAM 2's prompt grid (default: 32)")
    add("--mask-cache", metavar="DIR", help="for SAM 2's masks (default: in the Hub cache)")
    add("--clusters", type=int, metavar="N", help="for kmeans:CHECKPOINT (default: 24)")

    add = command(commands, "ask", ask, "put a task to a vision-language model, and score it")
    add("model", metavar="MODEL", help="a checkpoint id, module:function, no-change or chance")
    add_dataset(add, "--data")
    add(
        "--task",
        help="changes, vqa, pair_vqa, or module:TASK for one of yours "
        "(default: changes, or vqa if the data has no pairs)",
    )
    add("--prompt", type=Path, metavar="FILE", help="your own; {prompt} in it is the task's")
    add_limits(add)
    add("-o", "--output", type=Path, metavar="FILE", help="default: runs/MODEL-TASK.json")
    add("--submission", metavar="FILE", help="the raw replies (default: beside the result)")
    add("--name", help="the model's name in the result")
    add("--batch-size", type=int, metavar="N", help="default: 8")
    add("--retries", type=int, metavar="N", help="of a call that fails (default: 2)")
    add("--same-model", action="store_true", help="resume without checking that it is")
    add("--max-new-tokens", type=int, metavar="N", help="default: room for a model to think")
    add_device(add)
    add("--device-map", metavar="MAP", help="transformers' device_map, such as auto")

    add = command(
        commands, "contrast", contrast, "have an image-text model match frames and captions"
    )
    add("model", metavar="MODEL", help="a checkpoint id, module:function, chance or blind")
    add_dataset(add, "--data")
    add_limits(add)
    add("-o", "--output", type=Path, metavar="FILE", help="default: runs/MODEL-contrast.json")
    add("--submission", metavar="FILE", help="the raw scores (default: beside the result)")
    add("--name", help="the model's name in the result")
    add("--batch-size", type=int, metavar="N", help="pairs at a time (default: 8)")
    add("--device", metavar="D", help="cpu, cuda, cuda:1 or mps (default: the GPU, if any)")
    add("--precision", choices=("float32", "bfloat16", "float16"), help="default: float32")

    add = command(commands, "lmms-tasks", lmms_tasks, "write a dataset's tasks for lmms-eval")
    add_dataset(add)
    add("-o", "--output", metavar="DIR", help="for --include_path (default: lmms-tasks)")

    add = command(commands, "score", score, "score a submission, or a file of replies")
    add("submission", metavar="SUBMISSION")
    add_dataset(add, "--data")
    add("--task", help="as for ask (default: the submission's, or the one that has the file's ids)")
    add_protocol(add)
    add("-o", "--output", type=Path, metavar="FILE", help="also save the result")

    add = command(commands, "convert", convert, "make a submission of the authors' feature caches")
    add("caches", nargs="+", metavar="CACHE", help="MODEL_SPLIT.npz, one for each split")
    add("-o", "--output", dest="path", required=True, metavar="SUBMISSION")
    add("--data", metavar="DIR", help="record this dataset's digests in the submission")
    add("--name", dest="model", help="the model's name in results")
    add("--allow-pickle", action="store_true", help="open pickled caches, which can run code")


def run(name: str, output: Path | None = None, as_json: bool = False, **options: Any) -> None:
    from editclevr_hf.results.result import require_replaceable
    from editclevr_hf.tasks.pipeline import run_and_save

    output = output or _default_output(_run_name(name, options))
    require_replaceable(output)
    given = {key: options.pop(key) for key in _BASELINE_OPTIONS if key in options}
    with redirect_stdout(sys.stderr):  # the user's model may print
        if IMPORT_PATH.fullmatch(name):
            if given:
                flags = " or ".join(f"--{key.replace('_', '-')}" for key in given)
                raise ec.InputError(f"{name} is your own encoder, and would not be given {flags}")
            encoder = imported(name)
            options.setdefault("model", name)
        else:
            encoder = ec.baseline(name, **given)
        saved = run_and_save(encoder, output=output, **_with_limits(options))
    if len(saved) > 1:
        _show_layers(list(saved.values()), list(saved), as_json)
    else:
        _show(saved[output], output, as_json)


def _run_name(model: str, options: dict[str, Any]) -> str:
    """Name a run's default file, apart from those of other layers, seeds and readouts."""
    words = []
    layers = options.get("layer", [])
    if len(layers) == 1 and layers != ["all"] and "model" not in options:
        words.append(f"layer{layers[0]}")
    if "seed" in options:
        words.append(f"seed{options['seed']}")
    if options.get("probe") == "additive":
        words.append("additive")
    if options.get("probe_on") == "all":
        words.append("ceiling")
    name: str = options.get("model", model)
    return "-".join([name, *(word for word in words if word not in name.split("-"))])


def ask(model: str, output: Path | None = None, as_json: bool = False, **options: Any) -> None:
    from editclevr_hf.baselines.ask import default_task
    from editclevr_hf.hub.download import open_source
    from editclevr_hf.tasks.asking.own_prompt import read_template

    name = options.setdefault("name", model)
    ending = ""
    if "prompt" in options:
        ending = f"-{options['prompt'].stem}"
        options["prompt"] = read_template(options["prompt"])
    with redirect_stdout(sys.stderr):  # the user's modules may print
        if "task" not in options:
            options["data"] = open_source(options["data"], options.pop("revision", None))
            options["task"] = default_task(options["data"])
        task = options["task"] = task_name(options["task"])
        output = output or _default_output(f"{name}-{task}{ending}")
        asked = imported(model) if IMPORT_PATH.fullmatch(model) else model
        result = ec.ask(asked, output=output, **_with_limits(options))
    _show(result, output, as_json)


def contrast(model: str, output: Path | None = None, as_json: bool = False, **options: Any) -> None:
    name = options.setdefault("name", model)
    output = output or _default_output(f"{name}-contrast")
    with redirect_stdout(sys.stderr):  # the user's modules may print
        scored = imported(model) if IMPORT_PATH.fullmatch(model) else model
        result = ec.contrast(scored, output=output, **_with_limits(options))
    _show(result, output, as_json)


def lmms_tasks(**options: Any) -> None:
    from editclevr_hf.integrations.lmms_eval.task_files import write_task_files

    print(*write_task_files(**options), sep="\n")


def _default_output(name: str) -> Path:
    return Path("runs", re.sub(r"[^\w.-]+", "_", name).strip("._") + ".json")


def score(output: Path | None = None, as_json: bool = False, **options: Any) -> None:
    from editclevr_hf.results.result import require_replaceable
    from editclevr_hf.tasks.objects.layers import holds_layers

    if holds_layers(Path(options["submission"])):
        _score_layers(output, as_json, **options)
        return
    if output:
        require_replaceable(output)
    with redirect_stdout(sys.stderr):
        if "task" in options:
            options["task"] = task_name(options["task"])
        result = ec.score(**_with_limits(options))
    if output:
        result.save(output)
    _show(result, output, as_json)


def _score_layers(output: Path | None, as_json: bool, **options: Any) -> None:
    from editclevr_hf.tasks.pipeline import layer_path
    from editclevr_hf.tasks.submitted_task import stated_task

    stated_task(Path(options["submission"]), options.pop("task", None))  # refuses a wrong --task
    results = ec.score_layers(**_with_limits(options))
    paths = []
    if output:
        for result in results:
            paths.append(layer_path(output, result["details"]["layer"]))
            result.save(paths[-1])
    _show_layers(results, paths, as_json)


def _show_layers(results: list["ec.Result"], saved: list[Path], as_json: bool) -> None:
    from editclevr_hf.results.layer_table import layer_table

    print(json.dumps(results) if as_json else layer_table(results))
    if saved:
        logger.info(f"The results are in {saved[0]} to {saved[-1].name}.")


def _with_limits(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"limits": dict(options.get("limits", ()))}


def _show(result: "ec.Result", saved: Path | None, as_json: bool) -> None:
    print(result.to_json() if as_json else result)
    if saved:
        logger.info(f"The result is in {saved}.")


def convert(**options: Any) -> None:
    print(ec.convert_features(**options))
