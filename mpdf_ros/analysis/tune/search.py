"""The Optuna study: it resumes, uses every core, and can be shared between machines."""

import json
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from mpdf_ros.analysis.supply import BY_COST, BY_COUNT
from mpdf_ros.analysis.tune.bench import Bench, Result
from mpdf_ros.analysis.tune.space import Space
from mpdf_ros.analysis.tune.workers import Interrupts, workers
from mpdf_ros.errors import InputError

SUFFIX = ".study"
FIRST_BUDGETS = (1.0, 0.0, 0.25, 0.5, 0.1)
"""Shares of the range that are tried first, so that the whole trade-off shows."""


class Search:
    """A setting's Optuna parameter is the place of its value, so that any value can be stored."""

    def __init__(self, storage: str, name: str, space: Space) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space = space
        self._unfinished: list[optuna.Trial] = []
        try:
            self._study = optuna.create_study(
                storage=_open(storage), study_name=name, load_if_exists=True
            )
        except (SQLAlchemyError, ImportError, ValueError, KeyError) as error:
            cause = str(error.__cause__ or error).splitlines()[0]
            raise InputError(f"--storage: cannot open the study: {cause}") from None
        earlier = len(self._study.trials)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            self._study.sampler = optuna.samplers.TPESampler(seed=earlier, constant_liar=True)
        if not earlier:
            # Each switch starts as it is, so that it changes only for a gain.
            usual = {key: 0 for key, setting in space.items() if not setting.ordered}
            budgets = [
                {key: round(share * (len(space[key].values) - 1))}
                for key in {BY_COUNT, BY_COST} & space.keys()
                for share in FIRST_BUDGETS
            ]
            for first in budgets or [{}]:
                self._study.enqueue_trial(usual | first)

    def results(self) -> list[Result]:
        """Of every finished trial, whoever ran it."""
        trials = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return [Result(**trial.user_attrs["result"]) for trial in trials]

    def run(self, bench: Bench, trials: int, jobs: int, report: Callable[[int], None]) -> None:
        """Until the study has this many finished trials."""
        running: dict[Future[Result], optuna.Trial] = {}
        with Interrupts() as interrupts, workers(bench, jobs, interrupts) as submit, self._tidied():
            while (done := len(self.results())) < trials or running:
                with interrupts.allowed():
                    report(done)
                if len(running) < min(jobs, trials - done):
                    self._unfinished.append(trial := self._study.ask())
                    changes = self._suggest(trial)
                    if known := self._known(changes):
                        self._tell(trial, known)
                    else:
                        running[submit(changes)] = trial
                    continue
                with interrupts.allowed():
                    finished = wait(running, return_when=FIRST_COMPLETED).done
                for future in finished:
                    self._tell(running.pop(future), future.result())

    @contextmanager
    def _tidied(self) -> Iterator[None]:
        """Optuna would take an unfinished trial to be running for ever, and keep away from its
        settings. So each is closed, and after an interrupt it is the first to be tried again."""
        try:
            yield
        except KeyboardInterrupt:
            for trial in self._unfinished:
                self._study.enqueue_trial(trial.params)
            raise
        finally:
            while self._unfinished:
                self._study.tell(self._unfinished.pop(), state=TrialState.FAIL)

    def _suggest(self, trial: optuna.Trial) -> dict[str, Any]:
        changes = {}
        for key, setting in self._space.items():
            places = range(len(setting.values))
            if setting.ordered:
                changes[key] = setting.values[trial.suggest_int(key, 0, places[-1])]
            else:
                changes[key] = setting.values[trial.suggest_categorical(key, list(places))]
        return changes

    def _known(self, changes: dict[str, Any]) -> Result | None:
        """A replay always comes out the same, so none is repeated."""
        same = (r for r in self.results() if all(r.changes[k] == v for k, v in changes.items()))
        return next(same, None)

    def _tell(self, trial: optuna.Trial, result: Result) -> None:
        trial.set_user_attr("result", json.loads(json.dumps(asdict(result))))
        self._study.tell(trial, result.loss)
        self._unfinished.remove(trial)


def _open(storage: str) -> "str | optuna.storages.BaseStorage":
    if "://" in storage:
        return storage
    if not storage.endswith(SUFFIX):  # Optuna would append to any file
        raise InputError(f"--storage {storage}: give a file named *{SUFFIX}, or a database URL")
    Path(storage).parent.mkdir(parents=True, exist_ok=True)
    return optuna.storages.JournalStorage(JournalFileBackend(storage))
