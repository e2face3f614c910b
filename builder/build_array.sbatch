#!/usr/bin/env bash
# sbatch builder/build_array.sbatch DIR [other options of `editclevr build`]
#
# DIR must be on a file system that all nodes share and that supports file locks. The task that
# completes a split packs it. If tasks fail or time out, submit the array again.
#SBATCH --job-name=editclevr
#SBATCH --array=0-31
#SBATCH --cpus-per-task=4
#SBATCH --mem=4G
#SBATCH --time=02:00:00
set -euo pipefail

editclevr build "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
