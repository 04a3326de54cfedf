"""The document of `earmark compare`."""

from collections.abc import Iterator, Sequence
from functools import partial

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.evaluation.comparison import Comparison
from earmark.analysis.figures.curves import (
    BASELINE_LABELS,
    draw_bayes_factors,
    draw_learning_curves,
)
from earmark.analysis.report.document import (
    Caution,
    Cell,
    Document,
    Part,
    Plot,
    PValue,
    ReportTable,
    Section,
    Text,
)
from earmark.analysis.statistics.estimate import SIGNIFICANCE_LEVEL
from earmark.analysis.wording import format_count, format_list


def build_comparison_document(dataset: Dataset, comparisons: Sequence[Comparison]) -> Document:
    compared = {comparison.question for comparison in comparisons}
    notes = list(dataset.notes)
    if skipped := [q.name for q in dataset.questions if q.name not in compared]:
        notes.append(f"Too few pairs or ratings from each subject: {format_list(skipped)}.")
    if ranked := [q.name for q in dataset.questions if len(q.rankings) and q.name in compared]:
        notes.append(f"Rankings were split into random disjoint pairs: {format_list(ranked)}.")
    sections = [Section("Notes", [*map(Caution, notes)])] if notes else []
    sections += [
        Section(c.question if len(dataset.questions) > 1 else "Models", [*_iter_parts(c)])
        for c in comparisons
    ]
    return Document(dataset.title, "Model comparison by cross-validation", sections)


def _iter_parts(comparison: Comparison) -> Iterator[Part]:
    baselines = format_list(
        f"{BASELINE_LABELS[name]} {error:.3f}" for name, error in comparison.baselines.items()
    )
    yield Text(_describe_best_model(comparison))
    yield Text(
        f"{format_count(comparison.answer_count, 'answer')} from "
        f"{format_count(comparison.subject_count, 'subject')}, "
        f"each fitted separately. Baseline errors: {baselines}."
    )
    models = comparison.models
    columns: dict[str, list[Cell]] = {
        "model": [model.name for model in models],
        "log loss": [model.log_loss for model in models],
        "error": [model.error for model in models],
        "squared error": [model.squared_error for model in models],
        "p vs best": [_to_p_value(model.p) for model in models],
        "error (held-out items)": [model.held_out_item_error for model in models],
        "log Bayes factor": [model.bayes_factor for model in models],
        "p (sign)": [_to_p_value(model.bayes_p) for model in models],
    }
    yield ReportTable(
        "The models, best first. Bayes factors are leave-one-out, against the default model",
        list(columns),
        list(zip(*columns.values(), strict=True)),
        digits=3,
    )
    suffix = (
        "" if comparison.is_rated else " A cross marks McNemar's p < 0.05 against the best model."
    )
    yield Plot(
        f"{comparison.question} learning curves",
        f"Learning curves.{suffix}",
        partial(draw_learning_curves, comparison),
    )
    if any(model.bayes_factors for model in models):
        yield Plot(
            f"{comparison.question} Bayes factors",
            "Leave-one-out log Bayes factors of single answers, against the default model.",
            partial(draw_bayes_factors, comparison),
        )
    yield ReportTable(
        "Learning curves. Tau, precision and nDCG (of the top three) are against the full fit",
        ("model", "answers", "error", "log loss", "tau", "precision", "nDCG"),
        [
            (model.name, round(p.answer_count), p.error, p.log_loss, p.tau, p.precision, p.ndcg)
            for model in models
            for p in model.curve
        ],
        detail=True,
        digits=3,
    )


def _describe_best_model(comparison: Comparison) -> str:
    best, *others = comparison.models
    worse = [f"“{m.name}”" for m in others if m.p is not None and m.p < SIGNIFICANCE_LEVEL]
    return (
        f"The model “{best.name}” has the lowest log loss on held-out answers. "
        f"Significantly worse: {format_list(worse, 6) or 'none of the others'}."
    )


def _to_p_value(p: float | None) -> PValue | None:
    return None if p is None else PValue(p)
