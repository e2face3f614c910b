import argparse
import sys
from collections.abc import Sequence

from editclevr_hf.cli import data_commands, model_commands, training_commands
from editclevr_hf.errors import EditCLEVRError
from editclevr_hf.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="editclevr", description="Build, publish and score object-centric vision benchmarks."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    data_commands.add_to(commands)
    model_commands.add_to(commands)
    training_commands.add_to(commands)
    options = vars(parser.parse_args(arguments))
    try:
        return int(options.pop("handler")(**options) or 0)
    except (EditCLEVRError, OSError) as error:
        print(f"editclevr: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\neditclevr: interrupted; the same command resumes", file=sys.stderr)
        return 130
