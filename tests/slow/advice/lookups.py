# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads a mapped file at random, as an aligner reads its index. Fails if the pages did not stay."""
import mmap
import os
import random
import resource
import sys
import time

with open(sys.argv[1], "rb") as file:
    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    index = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
pages = len(index) // mmap.PAGESIZE
sum(index[page * mmap.PAGESIZE] for page in range(pages))
before = resource.getrusage(resource.RUSAGE_SELF).ru_majflt
sum(index[random.randrange(len(index))] for _ in range(2000))
reread = resource.getrusage(resource.RUSAGE_SELF).ru_majflt - before
time.sleep(3)
sys.exit(f"{reread} of 2000 look-ups went to the disk" if reread > 200 else 0)
