# SPDX-License-Identifier: GPL-2.0-or-later
"""Hashes made-up records in a pool of processes, one for each of the job's CPUs."""
import hashlib
import multiprocessing
import os
import time


def hash_for(seconds):
    block, end = os.urandom(20 << 20), time.monotonic() + seconds
    while time.monotonic() < end:
        hashlib.sha256(block).digest()


if __name__ == "__main__":
    cpus = int(os.environ["SLURM_CPUS_PER_TASK"])
    with multiprocessing.Pool(cpus) as pool:
        pool.map(hash_for, [10] * cpus)
