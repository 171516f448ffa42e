#!/bin/bash
#SBATCH --mem=250M
python3 train.py 30 leak
