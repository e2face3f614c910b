"""Render one split again with a new seed, and replace it, and its configs, on the Hub.

python builder/replace_split.py DIR owner/editclevr SPLIT SEED
"""

import sys

import editclevr_hf as ec

directory, repo, split, seed = sys.argv[1:]
ec.build(directory, splits=[split], seed=int(seed))
print(*ec.push(directory, repo, splits=[split]), sep="\n")
