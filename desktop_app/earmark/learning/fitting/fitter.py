"""The refit schedule, and the caches of fitted hyperparameters and posteriors.

Every fit is a pure function of the active responses, never of earlier fits. Caches only save time,
so a resumed session is bit-identical whatever was computed when.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from earmark.learning.fitting.answer_model import OFFSET_SDS
from earmark.learning.fitting.observations import History, HistoryVersion, ResponseRecord
from earmark.learning.fitting.strategy import MAX_DENSE_POINTS, FitStrategy
from earmark.model.online import OnlinePosterior
from earmark.model.parameters import Hyperparameters
from earmark.model.posterior import FittedPosterior, Posterior

_MAX_FULL_FIT_STIMULI, _MAX_FULL_FIT_ANSWERS = 64, 200
"""Up to these counts every response triggers a full fit; above, an online update."""

_STIMULI_PER_LAG = 50
_MAX_SYNCHRONOUS_LAG = 6
"""A refit with a longer lag, in responses, would outlast a trial, so it runs in a thread."""


def find_checkpoint(answer_count: int) -> int:
    """Return the largest count <= `answer_count` at which hyperparameters are refitted."""
    count = 0
    while (next_count := count + 2 + count // 6) <= answer_count:
        count = next_count
    return count


class LruCache[K, V]:
    """Keeps the `size` most recently used results."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[K, V] = {}

    def __len__(self) -> int:
        return len(self._results)

    def __contains__(self, key: K) -> bool:
        return key in self._results

    def get_or_compute(self, key: K, compute: Callable[[], V]) -> V:
        result = self._results.pop(key) if key in self._results else compute()
        self._results[key] = result
        if len(self._results) > self._size:
            del self._results[next(iter(self._results))]
        return result


class Fitter:
    def __init__(self, strategy: FitStrategy, history: History) -> None:
        self._strategy, self._history = strategy, history
        self._hyperparameters: LruCache[HistoryVersion, Hyperparameters] = LruCache(4)
        self._null_hyperparameters: LruCache[HistoryVersion, Hyperparameters] = LruCache(2)
        self._log_bayes_factors: LruCache[tuple[HistoryVersion, int], float] = LruCache(2)
        self._posteriors: LruCache[tuple[HistoryVersion, int], FittedPosterior] = LruCache(2)
        self._online_posteriors: LruCache[HistoryVersion, OnlinePosterior] = LruCache(2)
        self._last_update: tuple[HistoryVersion, HistoryVersion, OnlinePosterior] | None = None
        self._pending_refits: dict[
            HistoryVersion, Future[tuple[Hyperparameters, OnlinePosterior]]
        ] = {}

    def get_effective_version(self) -> HistoryVersion:
        """Return the history prefix to which the current hyperparameters are fitted.

        A refit takes effect after a fixed lag in responses, so it can run while the subject
        listens.
        """
        return self._history.get_version(find_checkpoint(len(self._history) - self._compute_lag()))

    def get_hyperparameters(self, version: HistoryVersion) -> Hyperparameters:
        if future := self._pending_refits.pop(version, None):
            values, online = future.result()
            self.cache_hyperparameters(version, values)
            self._online_posteriors.get_or_compute(version, lambda: online)
        return self._hyperparameters.get_or_compute(
            version, lambda: self._strategy.fit_hyperparameters(self._get_records(version))
        )

    def cache_hyperparameters(self, version: HistoryVersion, values: Hyperparameters) -> None:
        self._hyperparameters.get_or_compute(version, lambda: values)

    def prepare_refit(self, *, includes_null: bool) -> None:
        """The null model is also refitted once any caller has needed the Bayes factor."""
        version = self._get_next_version()
        if (includes_null or self._log_bayes_factors) and self._compute_lag() == 1:
            self._get_null_hyperparameters(version)
        if not self._uses_online_updates(version):
            self.get_hyperparameters(version)
        elif self._compute_lag() == 1 or version in self._hyperparameters:
            self._get_online_posterior(version)
        else:
            self.start_background_refit()

    def start_background_refit(self) -> None:
        """Start the next refit in a thread if it would outlast a trial. Never blocks."""
        version = self._get_next_version()
        started = version in self._hyperparameters or version in self._pending_refits
        if self._compute_lag() > 1 and self._uses_online_updates(version) and not started:
            executor = ThreadPoolExecutor(1, "refit")
            self._pending_refits = {
                version: executor.submit(self._refit_model, self._get_records(version))
            }
            executor.shutdown(wait=False)

    def get_posterior(self, *, scheduled: bool) -> Posterior:
        """Return the posterior; unless `scheduled`, hyperparameters are fitted to all responses."""
        current_version = self._history.get_version(len(self._history))
        checkpoint_version = self.get_effective_version() if scheduled else current_version
        if scheduled and self._uses_online_updates(checkpoint_version):
            return self._apply_online_updates(checkpoint_version, current_version)
        return self._get_fit(current_version, checkpoint_version)

    def get_log_bayes_factor(self, *, scheduled: bool) -> float:
        """Return the evidence against equal scores; with online updates, as of the last refit."""
        version = self._history.get_version(len(self._history))
        checkpoint_version = self.get_effective_version() if scheduled else version
        if self._uses_online_updates(checkpoint_version):
            version = checkpoint_version
        return self._log_bayes_factors.get_or_compute(
            (version, checkpoint_version.answer_count),
            lambda: self._strategy.compute_log_bayes_factor(
                self._get_records(version),
                partial(self._get_fit, version, checkpoint_version),
                self._get_null_hyperparameters(checkpoint_version),
            ),
        )

    def _get_fit(
        self, version: HistoryVersion, checkpoint_version: HistoryVersion
    ) -> FittedPosterior:
        return self._posteriors.get_or_compute(
            (version, checkpoint_version.answer_count),
            lambda: self._strategy.fit_posterior(
                self._get_records(version), self.get_hyperparameters(checkpoint_version)
            ),
        )

    def _get_null_hyperparameters(self, version: HistoryVersion) -> Hyperparameters:
        return self._null_hyperparameters.get_or_compute(
            version, lambda: self._strategy.fit_null_hyperparameters(self._get_records(version))
        )

    def _get_next_version(self) -> HistoryVersion:
        return self._history.get_version(find_checkpoint(len(self._history)))

    def _apply_online_updates(
        self, checkpoint_version: HistoryVersion, current_version: HistoryVersion
    ) -> OnlinePosterior:
        applied_version, online = checkpoint_version, self._get_online_posterior(checkpoint_version)
        if (
            self._last_update
            and self._last_update[0] == checkpoint_version
            and self._history.contains_version(self._last_update[1])
        ):
            _, applied_version, online = self._last_update
        for record in self._history.records[applied_version.answer_count :]:
            process = self._strategy.build_process([record])
            online = online.condition_on(process.points, process.blocks, process.inference)
        self._last_update = checkpoint_version, current_version, online
        return online

    def _get_online_posterior(self, version: HistoryVersion) -> OnlinePosterior:
        values = self.get_hyperparameters(version)
        return self._online_posteriors.get_or_compute(
            version, lambda: self._build_online_posterior(self._get_records(version), values)
        )

    def _refit_model(
        self, records: Sequence[ResponseRecord]
    ) -> tuple[Hyperparameters, OnlinePosterior]:
        values = self._strategy.fit_hyperparameters(records)
        return values, self._build_online_posterior(records, values)

    def _build_online_posterior(
        self, records: Sequence[ResponseRecord], values: Hyperparameters
    ) -> OnlinePosterior:
        all_points = self._strategy.space.get_all_points()
        assert all_points is not None
        return OnlinePosterior.from_fitted(
            self._strategy.fit_posterior(records, values), len(OFFSET_SDS), all_points
        )

    def _get_records(self, version: HistoryVersion) -> list[ResponseRecord]:
        return self._history.records[: version.answer_count]

    def _count_dense_items(self) -> int:
        """Return the number of items, or 0 if their covariance cannot be held as a dense matrix."""
        all_points = self._strategy.space.get_all_points()
        if all_points is None or self._strategy.requests_inducing_points:
            return 0
        return len(all_points) if len(all_points) <= MAX_DENSE_POINTS else 0

    def _uses_online_updates(self, version: HistoryVersion) -> bool:
        item_count = self._count_dense_items()
        many_observed = min(item_count, 2 * version.answer_count) > max(
            _MAX_FULL_FIT_STIMULI, item_count / 10
        )
        return many_observed or (item_count > 0 and version.answer_count > _MAX_FULL_FIT_ANSWERS)

    def _compute_lag(self) -> int:
        lag = min(self._count_dense_items(), 2 * len(self._history)) // _STIMULI_PER_LAG
        return lag if lag > _MAX_SYNCHRONOUS_LAG else 1
