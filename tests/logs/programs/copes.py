"""Meets an error, reports it in the way that its argument names, and finishes its work."""
import logging
import multiprocessing
import sys
import threading
import traceback
import warnings


def fail():
    raise OSError(28, "No space left on device")


class Handle:
    def __del__(self):
        fail()


def printed():
    try:
        fail()
    except OSError:
        traceback.print_exc()


def logged():
    try:
        fail()
    except OSError:
        logging.exception("cannot save the plot")


def message():
    try:
        import no_such_module
    except ImportError as error:
        print("%s: %s" % (type(error).__name__, error))


def warned():
    warnings.warn("CUDA out of memory. Using a smaller batch.")


def thread():
    threading.Thread(target=fail).start()


def worker():
    process = multiprocessing.Process(target=fail)
    process.start()
    process.join()


def destructor():
    Handle()


if __name__ == "__main__":
    if sys.argv[1] == "outermost":
        try:
            for attempt in range(1):
                fail()
        except OSError:
            traceback.print_exc()
    else:
        globals()[sys.argv[1]]()
    print("done")
