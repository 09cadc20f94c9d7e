"""Nested cross-validation: one search for each fold, which never sees that fold, and one on all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna

from tgmcf.adapters.specification import TrackerSpec
from tgmcf.errors import InputError
from tgmcf.evaluation.tuning.evaluator import Evaluator
from tgmcf.evaluation.tuning.folds import assign_folds, group_by_video
from tgmcf.evaluation.tuning.space import SearchSpace
from tgmcf.types import FloatArray

# These first trials are random and equal in all searches, so each is tracked only once.
STARTUP_TRIALS = 10

type Values = dict[str, Any]


@dataclass
class Search:
    """An Optuna study on some targets. Its first entry is the baseline, with no varied values."""

    target_indices: list[int]
    study: optuna.Study
    trials: list[tuple[Values, float]] = field(default_factory=list)

    @property
    def best_trial(self) -> tuple[Values, float]:
        """The values with the highest mean AUC, and that AUC. The baseline wins a tie."""
        return self.trials[int(np.nanargmax([auc for _, auc in self.trials]))]


@dataclass
class TuningResult:
    """All indices refer to the evaluator's targets.

    Attributes:
        searches: One for each fold, and last the search on all targets.
        held_out_aucs: For each target, the AUC of the values that its fold's search chose.
        trial_errors: The distinct errors of failed trials.
    """

    videos: list[list[int]]
    folds: list[list[int]]
    searches: list[Search]
    default_aucs: FloatArray
    held_out_aucs: FloatArray
    trial_errors: list[str]
    compares_scenes: bool


def estimate_pass_count(trial_count: int, fold_count: int) -> int:
    """Return the most passes over all targets that a search with an empty cache takes."""
    return 2 + min(trial_count, STARTUP_TRIALS) + max(trial_count - STARTUP_TRIALS, 0) * fold_count


def tune_settings(
    space: SearchSpace, evaluator: Evaluator, trial_count: int, fold_count: int, seed: int
) -> TuningResult:
    """Run the searches. They are deterministic, so a repeated call replays them from the cache."""
    targets = evaluator.targets
    videos = group_by_video(targets)
    if not (compares_scenes := len(videos) >= fold_count):  # Such as one fixed camera.
        videos = group_by_video(targets, compare_scenes=False)
    if len(videos) < fold_count:
        raise InputError(
            f"--folds {fold_count} needs at least {fold_count} videos, but the {len(targets)} "
            f"target(s) come from {len(videos)}."
        )
    folds, all_indices = assign_folds(videos, fold_count, seed), list(range(len(targets)))
    [default_aucs] = evaluator.compute_aucs([(space.build_spec({}), all_indices)])
    if evaluator.errors:
        lines = [f"{targets[index].name}: {text}" for (index, _), text in evaluator.errors.items()]
        raise InputError("\n".join([*lines, "Fix these targets, or omit them with --sequences."]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    searches = []
    for fold in [*folds, []]:
        indices = sorted(set(all_indices) - set(fold))
        sampler = optuna.samplers.TPESampler(n_startup_trials=STARTUP_TRIALS, seed=seed)
        study = optuna.create_study(sampler=sampler, direction="maximize")
        searches.append(Search(indices, study, [({}, float(default_aucs[indices].mean()))]))
    errors: list[str] = []
    for round_size in [min(trial_count, STARTUP_TRIALS), *[1] * (trial_count - STARTUP_TRIALS)]:
        errors += _run_trials(space, evaluator, searches * round_size)
    errors += evaluator.errors.values()
    if all(np.isnan(auc) for _, auc in searches[-1].trials[1:]):
        raise InputError("\n".join(["Every trial failed.", *dict.fromkeys(errors)]))

    held_out_aucs = np.zeros(len(targets))
    chosen = [space.build_spec(search.best_trial[0]) for search in searches[:-1]]
    fold_aucs = evaluator.compute_aucs(zip(chosen, folds, strict=True))
    for fold, aucs in zip(folds, fold_aucs, strict=True):
        held_out_aucs[fold] = np.nan_to_num(aucs)  # A crash on unseen data counts as an AUC of 0.
    errors = list(dict.fromkeys([*errors, *evaluator.errors.values()]))
    return TuningResult(
        videos, folds, searches, default_aucs, held_out_aucs, errors, compares_scenes
    )


def _run_trials(space: SearchSpace, evaluator: Evaluator, searches: Sequence[Search]) -> list[str]:
    """Evaluate one new trial for each entry of `searches`. Return the errors of invalid ones."""
    valid: list[tuple[Search, optuna.Trial, Values, TrackerSpec]] = []
    errors = []
    for search in searches:
        trial = search.study.ask(space.distributions)
        values = space.round_values(trial.params)
        try:
            valid.append((search, trial, values, space.build_spec(values)))
        except InputError as error:  # Values may be valid alone and not in combination.
            errors.append(str(error))
            _finish_trial(search, trial, values, np.nan)
    aucs = evaluator.compute_aucs((spec, search.target_indices) for search, *_, spec in valid)
    for (search, trial, values, _), target_aucs in zip(valid, aucs, strict=True):
        _finish_trial(search, trial, values, float(target_aucs.mean()))
    return errors


def _finish_trial(search: Search, trial: optuna.Trial, values: Values, auc: float) -> None:
    search.study.tell(trial, float(np.nan_to_num(auc)))  # A 0 steers the sampler away.
    search.trials.append((values, auc))
