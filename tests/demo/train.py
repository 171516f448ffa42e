# SPDX-License-Identifier: GPL-2.0-or-later
"""train.py SECONDS [FAULT] fits a line in plain Python, on one CPU. A FAULT is typo, crash or leak."""
import ctypes
import sys
import time

settings = {"learning_rate": 0.01}
seconds, fault = float(sys.argv[1]), "".join(sys.argv[2:])
batches, start = [b"x" * (40 << 20)], time.monotonic()
slope = 0.0

while time.monotonic() < start + seconds:
    for i in range(10000):
        x = i / 10000
        slope -= settings["learning_rate"] * (slope * x - 3 * x) * x
    if fault == "leak" and len(batches) < 4 * (time.monotonic() - start):
        batches.append(b"x" * (6 << 20))
if fault == "typo":
    print(settings["learning-rate"])
if fault == "crash":
    ctypes.string_at(0)
