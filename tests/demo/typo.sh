#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#SBATCH --mem=500M
python3 train.py 2 typo
echo "All done."
