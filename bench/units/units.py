"""Units of fixed work, in a Python that imports NumPy. Each prints its number and a result.

units.py TURNS loop COUNT    all of them in a plain loop
units.py TURNS one UNIT      one of them
units.py TURNS queue         those that allot.queue() gives
"""

import itertools
import sys
from collections.abc import Iterable

import numpy as np


def chosen_units(mode: str, number: str = "") -> Iterable[int]:
    if mode == "loop":
        return range(int(number))
    if mode == "one":
        return [int(number)]
    import allot  # only here, so that the other contenders do not pay for it

    return allot.queue()


def main() -> None:
    turns = int(sys.argv[1])
    for unit in chosen_units(*sys.argv[2:]):
        for _ in itertools.repeat(None, turns):  # the loop that vector/spin.py times
            pass
        print(unit, np.sqrt(unit))


if __name__ == "__main__":
    main()
