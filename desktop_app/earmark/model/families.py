"""Constructors of every likelihood family, shared by the learner and the group fit.

With `lapses=True` a family also learns `lapse_rate`, the probability of a random response.
"""

from functools import partial
from itertools import accumulate

from earmark.model.blocks import LikelihoodFamily
from earmark.model.likelihoods import continuous, discrete
from earmark.model.likelihoods.base import LapseMixture, Likelihood
from earmark.model.likelihoods.discrete import PAIR_NOISE
from earmark.model.likelihoods.ranking import MaxDiff, PlackettLuce, SetLikelihood
from earmark.model.likelihoods.slider import SignedMagnitudeSlider
from earmark.model.parameters import LogNormal, Parameter, make_lognormal_parameter

LAPSE_RATE = make_lognormal_parameter("lapse_rate", 0.02, 1.0, high=0.5)
SLIDER_GAIN = make_lognormal_parameter("slider_gain", 0.4, 0.8, scale_power=-1)
SLIDER_EXPONENT = Parameter("slider_exponent", 1.0, LogNormal(1.0, 0.5), low=0.005, high=10)
SLIDER_ERROR_PRECISION = make_lognormal_parameter("slider_precision", 6.0, 1.2, high=300.0)


def _add_lapses(
    family: LikelihoodFamily[Likelihood], guess_density: float
) -> LikelihoodFamily[Likelihood]:
    """Mix `family` with uniform guessing; `lapse_rate` becomes the last hyperparameter."""
    return LikelihoodFamily(
        lambda *values: LapseMixture(family.build(*values[:-1]), values[-1], guess_density),
        (*family.parameters, LAPSE_RATE),
    )


def make_binary_family(
    link: str, noise: float = PAIR_NOISE, *, lapses: bool
) -> LikelihoodFamily[Likelihood]:
    """Return the family of a two-way choice: logistic for `link="logit"`, otherwise probit."""
    likelihood = discrete.Logit(1.702 / noise) if link == "logit" else discrete.Probit(noise)
    family: LikelihoodFamily[Likelihood] = LikelihoodFamily(lambda: likelihood)
    return _add_lapses(family, 0.5) if lapses else family


def make_tie_family(half_width: Parameter, *, lapses: bool) -> LikelihoodFamily[Likelihood]:
    """Return the probit family of a paired comparison that is tied when |t| < `half_width`."""
    family: LikelihoodFamily[Likelihood] = LikelihoodFamily(
        lambda width: discrete.Ordinal((-width, width), PAIR_NOISE), (half_width,)
    )
    return _add_lapses(family, 1 / 3) if lapses else family


def make_slider_family(precision: Parameter, *, lapses: bool) -> LikelihoodFamily[Likelihood]:
    """Return the Beta family of a degree-of-preference slider."""
    family: LikelihoodFamily[Likelihood] = LikelihoodFamily(
        partial(continuous.Beta, slope=1 / PAIR_NOISE), (precision,)
    )
    return _add_lapses(family, 1.0) if lapses else family


def make_gain_slider_family(*, lapses: bool) -> LikelihoodFamily[Likelihood]:
    """Return the family of a slider whose gain and exponent are learned, and anchored by sides."""
    family: LikelihoodFamily[Likelihood] = LikelihoodFamily(
        SignedMagnitudeSlider, (SLIDER_GAIN, SLIDER_EXPONENT, SLIDER_ERROR_PRECISION)
    )
    return _add_lapses(family, 1.0) if lapses else family


def make_ranking_family(rank_count: int, *, lapses: bool) -> LikelihoodFamily[SetLikelihood]:
    """Return the Plackett-Luce family of a ranking whose first `rank_count` ranks are given."""
    # A fit to simulated Thurstonian listeners, for 2 to 8 stimuli, so the unit is that of pairs.
    slope = discrete.LOGIT_SLOPE * rank_count**-0.045
    return LikelihoodFamily(
        partial(PlackettLuce, rank_count, slope), (LAPSE_RATE,) if lapses else ()
    )


def make_best_worst_family(*, lapses: bool) -> LikelihoodFamily[SetLikelihood]:
    """Return the MaxDiff family, for rows that list the best first and the worst last."""
    return LikelihoodFamily(MaxDiff, (LAPSE_RATE,) if lapses else ())


def make_detection_family(chance: float) -> LikelihoodFamily[Likelihood]:
    """Return the family of a correct or incorrect response with guess rate `chance`."""
    return LikelihoodFamily(partial(discrete.Detection, chance), (LAPSE_RATE,))


def make_ordinal_family(category_count: int, *, paired: bool) -> LikelihoodFamily[Likelihood]:
    """Return the ordinal probit family, with lapses.

    Each inner category's width is a common width times its own factor. If `paired`, the cut
    points are symmetric about 0.
    """
    prefix, inner_count = "graded" if paired else "category", category_count - 2
    factor_indices = [min(i, inner_count - 1 - i) if paired else i for i in range(inner_count)]
    width = make_lognormal_parameter(f"{prefix}_width", 7 / category_count, 0.7, scale_power=1)
    width_factors = [
        make_lognormal_parameter(f"{prefix}_width {i + 1}", 1.0, 0.4)
        for i in sorted(set(factor_indices))
    ]

    def build_likelihood(lapse: float, common_width: float, *factors: float) -> Likelihood:
        cuts = list(accumulate((common_width * factors[i] for i in factor_indices), initial=0.0))
        centred = tuple(cut - cuts[-1] / 2 for cut in cuts)
        ordinal = discrete.Ordinal(centred, PAIR_NOISE if paired else continuous.RATING_NOISE)
        return LapseMixture(ordinal, lapse, 1 / category_count)

    return LikelihoodFamily(build_likelihood, (LAPSE_RATE, width, *width_factors))


_RATING_NOISE = make_lognormal_parameter("rating_noise", 0.12, 0.8, scale_power=-1)
_RATING_PRECISION = make_lognormal_parameter(
    "rating_precision", 15.0, 1.2, high=1000.0, scale_power=2
)
RATING_FAMILIES: dict[str, LikelihoodFamily[Likelihood]] = {
    "beta": _add_lapses(
        LikelihoodFamily(continuous.Beta.make_for_ratings, (_RATING_PRECISION,)), 1.0
    ),
    "truncated": LikelihoodFamily(
        lambda sd: continuous.TruncatedGaussian.make_for_ratings(1 / sd), (_RATING_NOISE,)
    ),
    "warped": LikelihoodFamily(
        partial(continuous.Warped, slope=1 / continuous.RATING_NOISE),
        (make_lognormal_parameter("rating_noise", 0.35, 0.8, scale_power=-1),),
    ),
    "normal": LikelihoodFamily(
        partial(continuous.Normal, slope=1 / continuous.RATING_NOISE), (_RATING_NOISE,)
    ),
    "student": LikelihoodFamily(continuous.StudentT.make_for_ratings, (_RATING_NOISE,)),
}

# The group fit's families, by link: no lapses, and hyperparameters without priors.
GROUP_CHOICE_FAMILIES = {
    link: make_binary_family(link, lapses=False) for link in ("probit", "logit")
}
GROUP_TIE_FAMILIES: dict[str, LikelihoodFamily[Likelihood]] = {
    "probit": make_tie_family(Parameter("tie_band", 0.5, high=10), lapses=False),
    "logit": LikelihoodFamily(discrete.Davidson, (Parameter("tie_nu", 0.7),)),
}
