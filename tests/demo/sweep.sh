#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#SBATCH --array=1-6%2 --mem=200M
faults=([2]=typo [3]=typo [5]=crash)
python3 train.py 3 "${faults[SLURM_ARRAY_TASK_ID]}"
