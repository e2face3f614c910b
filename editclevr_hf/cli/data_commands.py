"""Commands that make, check and publish datasets."""

import io
import sys
from pathlib import Path
from typing import Any

import editclevr_hf as ec
from editclevr_hf.cli.options import add_dataset, add_splits, command, shard

_PROBLEMS_SHOWN = 50
_BENCHMARKS = ("editclevr", "editclevr_plus", "editclevr_challenge", "editclevr_tex", "clevrtex")


def add_to(commands: Any) -> None:
    add = command(commands, "build", build, "render a benchmark into a folder, resumably")
    add("directory", metavar="DIR")
    add("--benchmark", choices=_BENCHMARKS, help="default: editclevr")
    add("--spec", metavar="FILE", help="build your own benchmark; `editclevr spec` gives a start")
    add("--engine", choices=("fast", "cycles"), help="default: the folder's, or fast")
    add("--scale", type=float, metavar="F", help="multiply every split's size (default: 1)")
    add_splits(add, "build only this split or config, replacing what is there")
    add("--seed", type=int, metavar="N", help="default: the folder's, or 0")
    add(
        "--samples",
        type=int,
        metavar="N",
        help="per pixel (default: the folder's, or 4 in fast and 8 in cycles)",
    )
    add(
        "--noise",
        choices=("shared", "fresh"),
        help="in a pair's two frames (default: the folder's, or shared)",
    )
    add(
        "--noop-jitter",
        action="store_true",
        help="move camera and lights in no-edit pairs, with fresh noise too",
    )
    add(
        "--like-paper",
        action="store_true",
        help="short for --noise shared --noop-jitter, which a new folder has anyway",
    )
    add(
        "--device",
        metavar="D",
        help="for cycles: cpu, gpu or gpu:1 (default: a GPU a worker, if any)",
    )
    add("--workers", type=int, metavar="N", help="render processes (default: to fill the cores)")
    add("--shard", type=shard, metavar="I/N", help="do share I of N, counted from 0")
    add("--ray", metavar="ADDRESS", help="render on this Ray cluster")

    add = command(commands, "spec", spec, "print a spec, to change and build")
    add("name", metavar="NAME", help=f"{', '.join(_BENCHMARKS)}, a built folder or a Hub id")

    add = command(commands, "import", import_release, "convert the authors' EditCLEVR release")
    add("source", nargs="?", help="Hub id (default: torux/EditCLEVR), or a folder, packed or not")
    add("directory", metavar="DIR")
    add("--revision", help="a branch, tag or commit of the Hub source")

    add = command(commands, "validate", validate, "check stored rows against the rules")
    add_dataset(add)
    add_splits(add, "check only this split or config")

    add = command(commands, "show", show, "draw a contact sheet")
    add_dataset(add)
    add("--split", help="a split or config (default: some of each split)")
    add("--rows", type=int, metavar="N", help="default: 6, or one of each split")
    add("-o", "--output", type=Path, metavar="FILE", help="default: a new sheet.png")

    add = command(commands, "export", export, "write a CLEVRTex split as CLEVR's JSON and images")
    add_dataset(add)
    add("output", metavar="OUTPUT_DIR")
    add("--split", required=True, metavar="NAME", help="such as clevrtex_cood_test")

    add = command(commands, "push", push, "publish a folder, and the metrics, on the Hub")
    add("directory", metavar="DIR")
    add("repo_id", metavar="REPO", help="such as owner/editclevr")
    add_splits(add, "replace only this split, and the configs made from it")
    add("--private", action="store_true", help="create the repositories as private")
    add("--tag", help="name this release")
    add("--dry-run", action="store_true", help="list what would change, and change nothing")
    add("--no-metrics", dest="metrics", action="store_false", help="leave the Spaces alone")

    add = command(commands, "register", register, "make the bare names load from any folder")
    add("directory", nargs="?", metavar="DIR", help="also register this build as `editclevr`")
    add("--undo", action="store_true", help="remove what was registered")


def _print_sizes(directory: str, sizes: dict[str, int]) -> None:
    if sizes:
        print(f"{directory}: " + ", ".join(f"{split} {size:,}" for split, size in sizes.items()))


def build(directory: str, **options: Any) -> None:
    _print_sizes(directory, ec.build(directory, **options))


def spec(name: str) -> None:
    from editclevr_hf.specs.spec import BUILT_IN, built_in_file

    if isinstance(sys.stdout, io.TextIOWrapper):  # TOML is UTF-8, whatever the system's encoding
        sys.stdout.reconfigure(encoding="utf-8")
    if "/" in name or (Path(name).is_dir() and name.lower() not in BUILT_IN):
        from editclevr_hf.hub.download import open_source

        print(open_source(name).manifest.main_spec.to_toml(), end="")
    else:
        print(built_in_file(name.lower()).read_text("utf-8"), end="")


def import_release(directory: str, **options: Any) -> None:
    _print_sizes(directory, ec.import_release(directory, **options))


def validate(data: str, **options: Any) -> int:
    problems = ec.validate(data, **options)
    for problem in problems[:_PROBLEMS_SHOWN]:
        print(problem)
    print(f"{data}: {len(problems)} problems" if problems else f"{data}: every rule holds")
    return 1 if problems else 0


def show(data: str, output: Path | None = None, **options: Any) -> None:
    if output is None:
        output, number = Path("sheet.png"), 1
        while output.exists():
            number += 1
            output = Path(f"sheet-{number}.png")
    elif output.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp", ".pdf"):
        raise ec.InputError(f"{output} must end in .png, .jpg, .webp or .pdf")
    ec.show(data, **options).save(output)
    print(output)


def export(**options: Any) -> None:
    print(*ec.export_clevr(**options), sep="\n")


def push(**options: Any) -> None:
    for changes in ec.push(**options):
        print(changes)
    if options.get("dry_run"):
        print("This was a dry run: nothing was changed.")


def register(directory: str | None = None, undo: bool = False) -> None:
    if undo:
        ec.unregister()
    else:
        ec.register(directory)
