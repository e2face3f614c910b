"""Commands that run, score and compare models."""

import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import editclevr_hf as ec
from editclevr_hf.cli.imports import IMPORT_PATH, imported
from editclevr_hf.cli.options import add_dataset, add_hardware, add_protocol, command
from editclevr_hf.progress import logger

_BASELINE_OPTIONS = (
    *("checkpoint", "layer", "device", "precision", "compile"),
    *("points_per_side", "mask_cache"),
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
    add("--checkpoint", metavar="DIR", help="for slot models: what `train` wrote")
    add("--layer", type=int, metavar="N", help="pool this block or stage (default: the output)")
    add_hardware(add)
    add("--points-per-side", type=int, metavar="N", help="SAM 2's prompt grid (default: 32)")
    add("--mask-cache", metavar="DIR", help="for SAM 2's masks (default: in the Hub cache)")

    add = command(commands, "score", score, "score a submission, or a file of VQA answers")
    add("submission", metavar="SUBMISSION")
    add_dataset(add, "--data")
    add_protocol(add)
    add("-o", "--output", type=Path, metavar="FILE", help="also save the result")

    add = command(commands, "convert", convert, "make a submission of the authors' feature caches")
    add("caches", nargs="+", metavar="CACHE", help="MODEL_SPLIT.npz, one for each split")
    add("-o", "--output", dest="path", required=True, metavar="SUBMISSION")
    add("--data", metavar="DIR", help="tie the submission to this dataset")
    add("--name", dest="model", help="the model's name in results")
    add("--allow-pickle", action="store_true", help="open pickled caches, which can run code")

    add = command(commands, "compare", compare, "test the difference between two results")
    add("first", metavar="RESULT")
    add("second", metavar="RESULT")
    add("--json", dest="as_json", action="store_true", help="print every metric as JSON")

    add = command(commands, "report", report, "write Markdown tables and an HTML page")
    add("results", nargs="+", metavar="RESULT")
    add("-o", "--output", metavar="DIR", help="default: report")
    add("--data", metavar="DIR", help="the gallery's frames (default: where each was scored)")


def run(name: str, output: Path | None = None, as_json: bool = False, **options: Any) -> None:
    from editclevr_hf.scoring.pipeline import run_and_save
    from editclevr_hf.scoring.results import require_replaceable

    layer = f"-layer{options['layer']}" if "layer" in options else ""
    stem = re.sub(r"[^\w.-]+", "_", options.get("model", name + layer)).strip("._")
    output = output or Path("runs", f"{stem}.json")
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
        result = run_and_save(encoder, output=output, **_with_limits(options))
    _show(result, output, as_json)


def score(output: Path | None = None, as_json: bool = False, **options: Any) -> None:
    from editclevr_hf.scoring.outputs import save_result
    from editclevr_hf.scoring.results import require_replaceable

    if output:
        require_replaceable(output)
    result = ec.score(**_with_limits(options))
    if output:
        save_result(result, output)
    _show(result, output, as_json)


def _with_limits(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"limits": dict(options.get("limits", ()))}


def _show(result: "ec.Result", saved: Path | None, as_json: bool) -> None:
    print(result.to_json() if as_json else result)
    if saved:
        logger.info(f"The result is in {saved}.")


def convert(**options: Any) -> None:
    print(ec.convert_features(**options))


def compare(first: str, second: str, as_json: bool = False) -> None:
    from editclevr_hf.scoring.objects.summary import HEADLINE
    from editclevr_hf.scoring.tables import TITLES, plain_table, printable, with_interval

    results = ec.Result.load(first), ec.Result.load(second)
    differences = ec.compare(*results)
    if as_json:
        print(json.dumps(differences, indent=1))
        return
    rows = [["suite", "metric", "pairs", "second less first", ""]]
    for suite, metrics in differences.items():
        for metric, one in ((name, metrics[name]) for name in HEADLINE if name in metrics):
            clear = "*" if one["ci_low"] > 0 or one["ci_high"] < 0 else ""
            rows.append([suite, TITLES[metric], str(one["n"]), with_interval(one, "+"), clear])
    for role, result in zip(("first: ", "second:"), results, strict=True):
        print(printable(f"{role} {result['model']} ({result.setting})"))
    print(f"\n{plain_table(rows)}\n\n* the paired 95% interval excludes zero")


def report(**options: Any) -> None:
    print(*ec.report(**options), sep="\n")
