"""Build, validate, push and tag a release. Each step resumes if the script is run again.

python builder/release.py DIR owner/editclevr v1.0 [--engine cycles] [--scale F] [--dry-run]
"""

import argparse

import editclevr_hf as ec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("directory", help="the folder to build in")
parser.add_argument("repo", help="the dataset's Hub id, such as owner/editclevr")
parser.add_argument("tag", help="the release's name, such as v1.0")
parser.add_argument("--engine", help="default: the folder's, or fast")
parser.add_argument("--scale", type=float, default=1.0, help="multiply every split's size")
parser.add_argument("--dry-run", action="store_true", help="build, but upload nothing")
options = parser.parse_args()

ec.build(options.directory, engine=options.engine, scale=options.scale)
# `push` validates first, and sends nothing if a rule is broken.
changes = ec.push(options.directory, options.repo, tag=options.tag, dry_run=options.dry_run)
print(*changes, sep="\n")
