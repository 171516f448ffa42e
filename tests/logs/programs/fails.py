"""Dies in the way that its argument names."""
import ctypes
import multiprocessing
import resource
import subprocess
import sys
import time


class Diverged(Exception):
    pass


def halve(number):
    return 1 / number


def value():
    raise ValueError("the batch size must be positive")


def custom():
    raise Diverged("the loss is nan\nat step 7")


def chained():
    try:
        {}["rate"]
    except KeyError as error:
        raise RuntimeError("bad configuration") from error


def module():
    import no_such_module


def library():
    ctypes.CDLL("libnosuch.so.9")


def memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    bytearray(1 << 32)


def disk():
    with open("full/results", "w") as out:
        out.write("x" * 100000)


def segfault():
    ctypes.string_at(0)


def pool():
    with multiprocessing.Pool(2) as workers:
        workers.map(halve, [2, 1, 0])


def child():
    subprocess.run("no_such_tool --fast", shell=True, check=True)


def progress():
    for percent in range(0, 60, 20):
        print("\r%d%% done" % percent, end="", file=sys.stderr, flush=True)
    value()


def late():
    until = time.monotonic() + 3
    while time.monotonic() < until:
        pass
    value()


if __name__ == "__main__":
    print("loading the data")
    globals()[sys.argv[1]]()
