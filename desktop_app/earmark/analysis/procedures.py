"""Group results of the procedures that give no item scores."""

from dataclasses import dataclass

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.statistics.adjustments import AdjustmentSummary, summarise_adjustments
from earmark.analysis.statistics.detection import (
    BlindCheck,
    DetectionTest,
    run_blind_checks,
    run_detection_tests,
)
from earmark.analysis.statistics.searches import GroupSearch, analyse_searches
from earmark.analysis.statistics.thresholds import GroupThreshold, analyse_thresholds


@dataclass(frozen=True, kw_only=True, eq=False)
class ProcedureResults:
    overall_detections: list[DetectionTest]
    programme_detections: list[DetectionTest]
    subject_detections: list[DetectionTest]
    searches: list[GroupSearch]
    blind_checks: list[BlindCheck]
    thresholds: list[GroupThreshold]
    adjustments: list[AdjustmentSummary]


def analyse_procedures(dataset: Dataset) -> ProcedureResults:
    tables = dataset.result_tables
    return ProcedureResults(
        overall_detections=run_detection_tests(dataset.detections, by=None),
        programme_detections=run_detection_tests(dataset.detections, by="programme"),
        subject_detections=run_detection_tests(dataset.detections, by="subject"),
        searches=analyse_searches(tables),
        blind_checks=run_blind_checks(tables.get("tournaments", ())),
        thresholds=analyse_thresholds(
            tables.get("thresholds", ()), tables.get("threshold_trials", ())
        ),
        adjustments=summarise_adjustments(tables.get("adjustments", ())),
    )
