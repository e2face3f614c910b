"""Build and validate a benchmark with the fast engine: time, peak memory and size.

python benchmarks/whole_build.py NEW_DIR [other options of `editclevr build`]
"""

import sys

from measuring import command, megabytes, new_folder

folder = new_folder()
build_options = sys.argv[2:]

build = command("build", folder, *build_options)
print(
    f"build: {build.seconds:.0f} s, peak {build.megabytes:.0f} MB, "
    f"{megabytes(folder):.0f} MB on disk",
    flush=True,
)
validation = command("validate", folder)
print(f"validate: {validation.seconds:.0f} s, peak {validation.megabytes:.0f} MB")
