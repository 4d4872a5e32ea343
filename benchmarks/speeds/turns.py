"""CPU time of jobs that take turns, so that a busy machine slows all of them alike."""

import time
from itertools import islice

TURNS = 40


def microseconds(jobs, steps):
    """For each step of each of the named iterators, all of which must have so many."""
    spent = dict.fromkeys(jobs, 0.0)
    each = steps // TURNS
    for _ in range(TURNS):
        for name, job in jobs.items():
            started = time.process_time()
            done = sum(1 for _ in islice(job, each))
            spent[name] += time.process_time() - started
            assert done == each, f"{name} ran out"
    return {name: 1e6 * seconds / (each * TURNS) for name, seconds in spent.items()}
