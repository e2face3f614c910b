"""Build and validate a benchmark with the fast engine: time, peak memory and size.

python benchmarks/whole_build.py NEW_DIR [further options of `editclevr build`]
"""

import sys

from measuring import command, megabytes, new_folder

folder = new_folder()
took, peak = command("build", folder, *sys.argv[2:])
print(f"build: {took:.0f} s, peak {peak:.0f} MB, {megabytes(folder):.0f} MB on disk", flush=True)
took, peak = command("validate", folder)
print(f"validate: {took:.0f} s, peak {peak:.0f} MB")
