#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#SBATCH --mem=250M
python3 train.py 30 leak
