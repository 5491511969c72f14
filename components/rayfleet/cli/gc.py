"""Turns off the cycle collector, which only slows down a short-lived command."""

import atexit
import gc


def skip_cycle_collection() -> None:
    """Specs and bundles have no cycles, and each collection would walk all that is imported.

    This sets the threshold rather than calling `gc.disable`, which a later `gc.enable` would undo.
    """
    gc.set_threshold(0)
    atexit.register(gc.freeze)
