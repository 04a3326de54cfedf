"""Odd one out (triads). A response is the index of the pad that differs most."""

from typing import Any

from earmark.session.plot_data import SimilarityPlotData
from earmark.session.steps.block import QuestionBlock
from earmark.session.steps.pick import PickLogic


class OddLogic(PickLogic):
    def build_plot_data(self, block: QuestionBlock) -> SimilarityPlotData:
        report, by_id = block.learner.report(), self.context.resources.by_id
        positions = tuple((by_id[id_], x, y) for id_, (x, y) in report.get("map", {}).items())
        return SimilarityPlotData(question=block.question, positions=positions, report=report)

    def summarize_block(self, block: QuestionBlock, plot: SimilarityPlotData) -> dict[str, Any]:
        return {"report": plot.report}
