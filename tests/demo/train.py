# SPDX-License-Identifier: GPL-2.0-or-later
"""train.py SECONDS [FAULT] works on one CPU. A FAULT is typo, crash or leak."""
import ctypes
import hashlib
import sys
import time

settings = {"learning_rate": 0.01}
seconds, fault = float(sys.argv[1]), "".join(sys.argv[2:])
batches, start = [b"x" * (40 << 20)], time.monotonic()

while time.monotonic() < start + seconds:
    hashlib.sha256(batches[0]).digest()
    if fault == "leak" and len(batches) < 4 * (time.monotonic() - start):
        batches.append(b"x" * (6 << 20))
if fault == "typo":
    print(settings["learning-rate"])
if fault == "crash":
    ctypes.string_at(0)
