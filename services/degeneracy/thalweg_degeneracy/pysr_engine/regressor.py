"""A script that runs PySR for another process: a line of JSON comes in, and a line goes out, for each regression.

It imports nothing of thalweg, so that it can run in whichever environment has PySR.
"""

import json
import os
import select
import signal
from typing import Any

BINARY = ("+", "-", "*", "/", "^")
TRANSCENDENTAL = ("exp", "log", "sin", "cos", "tanh")


def main() -> None:
    die_when_input_closes()
    # Julia prints to standard output and reads keys from standard input, so the conversation moves off both.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for line in requests:
        print(json.dumps(regress(**json.loads(line))), file=replies, flush=True)


def die_when_input_closes() -> None:
    """Leave a second process to keep watch. A thread could not: Julia holds the interpreter's lock while it works."""
    watched, (ended, alive) = os.getpid(), os.pipe()
    if os.fork():
        os.close(ended)
        return
    os.close(alive)
    os.close(1)
    hangups = select.poll()
    for pipe in (0, ended):
        hangups.register(pipe, select.POLLHUP)
    hangups.poll()
    if os.getppid() == watched:
        os.kill(watched, signal.SIGKILL)
    os._exit(0)


def regress(x: list[float], y: list[float], weights: list[float], **search: Any) -> list[dict[str, Any]]:
    """The best formula in p0 of each complexity."""
    import numpy as np
    from pysr import PySRRegressor

    model = PySRRegressor(**arguments(**search))
    model.fit(np.array(x)[:, None], np.array(y), weights=np.array(weights), variable_names=["p0"])
    return [
        {"formula": str(row.sympy_format), "complexity": int(row.complexity)} for row in model.equations_.itertuples()
    ]


def arguments(operators: list[str], niterations: int, seed: int) -> dict[str, Any]:
    """Only what both PySR 0.16 and PySR 2 accept. Sizes are given because their defaults differ."""
    unnested = [name for name in operators if name in TRANSCENDENTAL]
    return {
        "binary_operators": [name for name in operators if name in BINARY],
        "unary_operators": [name for name in operators if name not in BINARY],
        "constraints": {"^": (-1, 1)} if "^" in operators else None,
        "nested_constraints": {outer: dict.fromkeys(unnested, 0) for outer in unnested} or None,
        "niterations": niterations,
        "populations": 15,
        "population_size": 33,
        "maxsize": 20,
        "random_state": seed,
        "deterministic": True,
        "procs": 0,
        "multithreading": False,
        "update": False,
        "temp_equation_file": True,
        "progress": False,
        "verbosity": 0,
    }


if __name__ == "__main__":
    main()
