"""The command `editclevr`: parse its arguments, run a command, and report errors plainly."""

import argparse
import io
import re
import sys
from collections.abc import Sequence

from editclevr_hf.cli import data_commands, model_commands, result_commands, training_commands
from editclevr_hf.errors import EditCLEVRError
from editclevr_hf.version import __version__

_TORCH_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory")
_USE_LESS = (
    "Try a smaller --batch-size or --limit, or fewer or smaller masks and vectors; "
    "finished work is kept"
)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="editclevr", description="Build, publish and score object-centric vision benchmarks."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    data_commands.add_to(commands)
    model_commands.add_to(commands)
    result_commands.add_to(commands)
    training_commands.add_to(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    options = vars(make_parser().parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot encode every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(options.pop("handler")(**options) or 0)
    except (EditCLEVRError, OSError) as error:
        print(f"editclevr: error: {error}", file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:
        if not (isinstance(error, MemoryError) or _TORCH_OUT_OF_MEMORY.search(str(error))):
            raise
        cause = str(error).partition("\n")[0][:200] or "no more was to be had"
        print(f"editclevr: error: out of memory ({cause}). {_USE_LESS}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\neditclevr: interrupted; the same command resumes", file=sys.stderr)
        return 130
