"""Works in the way that its first argument names, and touches the second when it has shown it."""
import mmap
import multiprocessing
import os
import pathlib
import random
import sys
import threading
import time

import numpy


def compute(seconds):
    matrix = numpy.ones((100, 100))
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        matrix @ matrix


def mark():
    pathlib.Path(sys.argv[2]).touch()


def deadlock():
    compute(1)
    lock = threading.Lock()
    lock.acquire()
    threading.Timer(9, mark).start()
    lock.acquire()


def trickle():
    for step in range(100000):
        compute(0.2)
        time.sleep(0.2)
        if step == 25:
            mark()


def leak():
    results = []
    while True:
        results.append(numpy.ones(1 << 18))
        time.sleep(0.2)


def steady():
    held = numpy.ones(20 << 20)
    time.sleep(10)
    return held


def pool(seconds=4):
    with multiprocessing.Pool(2) as workers:
        workers.map(compute, [seconds, seconds])


def pool_then_merge():
    pool(4)
    compute(10)


def failing_pool():
    with multiprocessing.Pool(2) as workers:
        workers.map(time.sleep, [12, "not a number"])


def four_workers():
    with multiprocessing.Pool(4) as workers:
        workers.map(compute, [6] * 4)


def lookups():
    with open("index.bin", "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        index = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    for _ in range(1500):
        index[random.randrange(len(index))]
    time.sleep(2)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
