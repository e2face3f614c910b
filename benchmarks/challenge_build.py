"""Time the build of EditCLEVR-Challenge with the fast engine, and validate it.

python benchmarks/challenge_build.py NEW_DIR
"""

from measuring import against, command, compile_fast_engine, megabytes, new_folder

folder = new_folder()
compile_fast_engine()
# The probes' split is EditCLEVR's. With a few of its rows in place, the build leaves it alone.
command("build", folder, "--split", "train", "--scale", 0.001)

build = command("build", folder, "--benchmark", "editclevr_challenge")
against("seconds to build its 6,000 pairs", build.seconds, most=300)
print(f"peak {build.megabytes:.0f} MB, {megabytes(folder):.0f} MB on disk", flush=True)
print(f"validate: {command('validate', folder).seconds:.0f} s")
