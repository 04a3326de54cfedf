"""The mixed-model analysis of ratings: against lme4 with emmeans, and on 100,000 ratings.

The comparison needs Rscript with lme4, lmerTest and emmeans, which Debian packages as r-cran-*.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.analysis_speed import measure_command, measure_cpu_time
from benchmarks.listening import print_header, print_row
from earmark.analysis.reading.source import read_source
from earmark.analysis.settings import FitSettings
from earmark.analysis.statistics.group import fit_group

RATINGS = Path(__file__).resolve().parents[2] / "shared" / "data" / "mushra_codecs" / "ratings.csv"
EXCLUDED = ("P06", "P17")
REPEAT_COUNT = 2
# Subjects, programmes, conditions, and the programmes that each subject rates.
LARGE_DESIGNS = [
    (500, 20, 10, 20),
    (100, 20, 50, 20),
    (1000, 100, 10, 10),
    (200, 1, 500, 1),
    (10_000, 1, 10, 1),
]
R_SCRIPT = f"""
suppressMessages({{library(lmerTest); library(emmeans)}})
analyse <- function() {{
  ratings <- subset(read.csv(commandArgs(TRUE)[1]), !subject %in% c{EXCLUDED})
  model <- lmer(rating ~ condition + (1|subject) + (1|trial) + (1|subject:condition)
                + (1|trial:condition) + (1|subject:trial), ratings)
  means <- emmeans(model, "condition", lmer.df = "satterthwaite")
  summary(pairs(means, adjust = "holm"), infer = TRUE)
  anova(model)
}}
seconds <- replicate({REPEAT_COUNT}, sum(system.time(result <<- analyse())[1:2]))
cat(min(seconds), result[["F value"]], result[["DenDF"]])
"""


def analyse_ratings():
    (question,) = read_source(RATINGS, exclude=EXCLUDED).questions
    fit = fit_group(question, FitSettings())
    return fit.anova[0], fit.differences


def write_large_table(path, rng, subject_count, programme_count, condition_count, rated_count):
    subject, index, item = np.indices((subject_count, rated_count, condition_count)).reshape(3, -1)
    programme = rng.random((subject_count, programme_count)).argsort()[subject, index]
    effects = (item,), (subject,), (subject, item), (programme, item), (subject, programme)
    rating = rng.normal(50, 12, len(item))
    for codes in effects:
        rating += rng.normal(0, 7, [code.max() + 1 for code in codes])[codes]
    columns = {"subject": subject, "programme": programme, "item": item}
    pd.DataFrame(columns | {"rating": rating.round()}).to_csv(path, index=False)


def main():
    # First, while this process is small: a child's peak memory starts from its parent's.
    print_header("subjects", "programmes", "conditions", "seconds", "CPU seconds", "peak MB")
    with tempfile.TemporaryDirectory() as directory:
        path, rng = Path(directory) / "ratings.csv", np.random.default_rng(31)
        for design in LARGE_DESIGNS:
            write_large_table(path, rng, *design)
            print_row(*design[:3], *measure_command("fit", path, "--json"))

    seconds, (row, _) = measure_cpu_time(analyse_ratings, REPEAT_COUNT)
    output = subprocess.check_output(["Rscript", "-e", R_SCRIPT, RATINGS], text=True)
    r_seconds, r_f, r_dof = map(float, output.split())
    print_header("analysis", "CPU seconds", "times Earmark's", "F", "df2")
    print_row("Earmark", f"{seconds:.2f}", "1.0", f"{row.f:.3f}", f"{row.denominator_dof:.1f}")
    ratio = f"{r_seconds / seconds:.1f}"
    print_row("lme4, lmerTest, emmeans", f"{r_seconds:.2f}", ratio, f"{r_f:.3f}", f"{r_dof:.1f}")


if __name__ == "__main__":
    main()
