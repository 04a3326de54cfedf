"""The response format and likelihood of each kind of answer, with hyperparameter priors."""

from dataclasses import dataclass
from typing import NamedTuple

from earmark.errors import EarmarkError
from earmark.learning.names import AnswerKind, LikelihoodName
from earmark.learning.validation import check_name, is_integer, is_number
from earmark.model import families
from earmark.model.blocks import LikelihoodFamily
from earmark.model.likelihoods.base import Likelihood
from earmark.model.likelihoods.discrete import PAIR_NOISE
from earmark.model.parameters import Exponential, Parameter, make_lognormal_parameter

SLIDER_PRECISION = Parameter("slider_precision", 10.0, Exponential(0.05), low=0.02, high=300.0)
"""Near 0 all responses are at the ends, and the Beta likelihood reduces to a forced choice."""

TIE_WIDTH = make_lognormal_parameter("tie_width", 0.5, 1.0)

SIDE_BIAS_INDEX = 0
OFFSET_SDS = (0.3, 4.0, 2.0, 1.5)
"""The prior SDs of the side bias, and of the offsets of the rating, category and label scales."""


class ResponseFormat(NamedTuple):
    """A kind of answer. If `paired` it compares stimuli; otherwise it judges each separately."""

    likelihoods: tuple[LikelihoodName, ...]
    paired: bool
    trial_size: int
    fixed_size: bool = False
    offset_index: int = SIDE_BIAS_INDEX


RESPONSE_FORMATS: dict[AnswerKind, ResponseFormat] = {
    "choice": ResponseFormat(("probit", "logit"), True, 2),
    "degree": ResponseFormat(("magnitude", "beta"), True, 2, fixed_size=True),
    "graded": ResponseFormat(("ordinal",), True, 2, fixed_size=True),
    "ranking": ResponseFormat(("plackett_luce",), True, 4),
    "best_worst": ResponseFormat(("maxdiff",), True, 4),
    "odd": ResponseFormat(("plackett_luce",), True, 3, fixed_size=True),
    "line": ResponseFormat(("plackett_luce",), True, 21),
    "rating": ResponseFormat(
        ("beta", "warped", "truncated", "normal", "student"), False, 1, offset_index=1
    ),
    "category": ResponseFormat(("ordinal",), False, 1, offset_index=2),
    "label": ResponseFormat(("probit", "logit"), False, 1, offset_index=3),
}
"""The first likelihood of each is its default."""


@dataclass(frozen=True)
class AnswerModel:
    """`likelihood` applies to `kind`, and to any other kind of answer that supports it."""

    kind: AnswerKind
    likelihood: LikelihoodName | None = None
    categories: int | None = None
    chance: float = 0.0

    def __post_init__(self) -> None:
        self.check_kind(self.kind)
        if self.likelihood is not None:
            check_name("likelihood", self.likelihood, LikelihoodName)
            if self.likelihood not in (valid := RESPONSE_FORMATS[self.kind].likelihoods):
                raise EarmarkError(
                    f"likelihood must be {' or '.join(valid)} for {self.kind} answers, got "
                    f"{self.likelihood!r}."
                )
        if not (is_number(self.chance) and 0 <= self.chance < 1):
            raise EarmarkError(f"chance must be a probability in [0, 1), got {self.chance!r}.")
        if self.chance and (self.kind != "label" or self.likelihood == "logit"):
            raise EarmarkError("chance applies only to label answers with the probit likelihood.")

    def check_kind(self, kind: AnswerKind) -> None:
        check_name("answer", kind, AnswerKind)
        valid_count = is_integer(self.categories) and 2 <= self.categories <= 101
        if kind in ("graded", "category") and not valid_count:
            raise EarmarkError(
                f"categories must be an integer from 2 to 101 for {kind} answers, got "
                f"{self.categories!r}. Pass, for example, categories=5 to the Learner."
            )

    def get_likelihood_name(self, kind: AnswerKind) -> LikelihoodName:
        valid = RESPONSE_FORMATS[kind].likelihoods
        return self.likelihood if self.likelihood in valid else valid[0]

    def is_gaussian(self, kind: AnswerKind) -> bool:
        return self.get_likelihood_name(kind) in ("normal", "warped")

    def make_family(self, kind: AnswerKind, *, ties: bool = False) -> LikelihoodFamily[Likelihood]:
        """Return the likelihood family of a paired comparison or of a single stimulus."""
        if kind == "rating":
            return families.RATING_FAMILIES[self.get_likelihood_name(kind)]
        if self.get_likelihood_name(kind) == "magnitude":
            return families.make_gain_slider_family(lapses=True)
        if kind == "degree":
            return families.make_slider_family(SLIDER_PRECISION, lapses=True)
        if kind in ("graded", "category"):
            return families.make_ordinal_family(self.categories or 2, paired=kind == "graded")
        if kind == "label" and self.chance:
            return families.make_detection_family(self.chance)
        if ties and self.get_likelihood_name(kind) == "probit":
            return families.make_tie_family(TIE_WIDTH, lapses=True)
        noise = 1.0 if kind == "label" else PAIR_NOISE
        return families.make_binary_family(self.get_likelihood_name(kind), noise, lapses=True)
