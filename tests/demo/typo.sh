#!/bin/bash
#SBATCH --mem=500M
python3 train.py 2 typo
echo "All done."
