#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#SBATCH --cpus-per-task=2 --mem=2G --time=2:00:00
python3 prepare.py
python3 train.py 12
