"""The report's map of arousal against valence."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from earmark.analysis.figures.scores import draw_valence_arousal
from earmark.analysis.report.document import Part, Plot, Section
from earmark.analysis.results import QuestionResult

_MIN_ELLIPSE_SUBJECTS = 6  # an SD from fewer is mostly chance


def iter_map_section(results: Sequence[QuestionResult]) -> Iterator[Section]:
    by_name = {result.question.name.casefold(): result for result in results}
    if not {"valence", "arousal"} <= by_name.keys():
        return
    dimensions = by_name["valence"], by_name["arousal"]
    items = [item for item in dimensions[0].question.items if item in dimensions[1].question.items]
    subjects = [name for name in dimensions[0].subjects if name in dimensions[1].subjects]
    if not items:
        return
    means, radii, individual = [], [], []
    for result in dimensions:
        estimate = result.group_fit.estimate
        columns = [result.question.items.index(item) for item in items]
        rows = [list(result.subjects).index(name) for name in subjects]
        means.append(estimate.mean[columns])
        radii.append(estimate.region_radius[columns])
        individual.append(result.get_subject_scores()[rows][:, columns])
    parts: list[Part] = [
        Plot(
            "arousal-valence map",
            "Group scores for valence and arousal, with 95% confidence regions. "
            "The errors of the two are taken as independent.",
            partial(draw_valence_arousal, items, np.transpose(means), np.transpose(radii), None),
        )
    ]
    scores = np.ma.masked_invalid(np.stack(individual, axis=-1))
    if len(subjects) > 1 and scores.count(axis=0).all():
        has_ellipses = len(subjects) >= _MIN_ELLIPSE_SUBJECTS
        centres = scores.mean(axis=0).filled(0)
        sds = has_ellipses * scores.std(axis=0, ddof=1).filled(0)
        caption = "Spread between subjects: each subject's own scores around their mean"
        parts.append(
            Plot(
                "arousal-valence spread",
                f"{caption}{', with an ellipse of one SD on each axis' * has_ellipses}.",
                partial(draw_valence_arousal, items, centres, sds, scores.filled(np.nan)),
            )
        )
    yield Section("Arousal and valence", parts)
