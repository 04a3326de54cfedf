"""Labels and help for form fields, where the study file's key or description would be obscure."""

FIELD_LABELS = {
    "after": "After answers",
    "autoplay_seconds": "Autoplay length (s)",
    "break_every_minutes": "Minutes to a break",
    "break_every_trials": "Trials to a break",
    "break_minutes": "Break length (min)",
    "band_gain_db": "Band ranges (dB)",
    "bands": "Bands (Hz)",
    "checks": "Check trials",
    "comments": "Comment box",
    "confirm": "Confirm answers",
    "down": "Correct in a row",
    "exclude_conditions": "Excluded conditions",
    "excerpt_seconds": "Excerpt length (s)",
    "gain_db": "Gain (dB)",
    "gap": "Gap (s)",
    "keys": "Button box keys",
    "level": "Level (LUFS)",
    "level_db_spl": "Level (dB SPL)",
    "listen_at_least": "Listen at least (s)",
    "of": "Search",
    "panel": "Panel prior",
    "panel_covariates": "Panel prior by",
    "per_page": "Stimuli per page",
    "practice": "Practice trials",
    "probes": "Random trials",
    "repeats": "Repeated trials",
    "snr_db": "SNR (dB)",
    "stays_with_previous": "Moves with previous",
    "stop_at": "Stop at convergence",
    "subject_pause": "Subject can pause",
    "subject_undo": "Subject can undo",
    "webmushra_id": "webMUSHRA test ID",
}

# The fields that need an instruction for the form instead of the key's description. By the title
# of the schema, where "" stands for any, and then by key.
FIELD_HELP = {
    "": {
        "anchors": "Low-passed copies of the reference, at 3.5 kHz and at 7 kHz.",
        "conditions": "Named settings of the processor. Each is a condition of every file.",
        "counterbalance": "Type the same word in several steps to order them by a Latin square.",
        "groups": "Tick none for every group.",
        "shuffle": "Type the same word in several steps to present them in random order.",
        "visits": "Such as 1, or 2, 3. Leave it empty for every visit.",
    },
    "Study": {
        "exclude_conditions": "You can also untick them on the Audio page.",
        "groups": "For a between-subject design. The console asks for each subject's group.",
        "headphone_filter": "A WAV impulse response or an Equalizer APO file.",
        "phrases": "Replace any of the booth's own text. Type part of a name to list them.",
        "processor": "Applied to every stimulus. Choose Series for several. Each value of a "
        "parameter gives a condition.",
        "routing": "The output of each channel, such as 3, 4. Leave it empty for 1, 2.",
        "stimuli": "Folders, files or patterns. In a pattern, {programme} and {condition} mark the "
        "parts of the path that form a grid.",
    },
    "HeadphoneFiles": {"file": "For both ears. Leave it empty to give each ear a file."},
    "Threshold": {
        "conditions": "Prepared files instead of a processor: their conditions, in order of "
        "strength. If each name ends in a number, the threshold is in that unit.",
        "reference": "Type unprocessed, or with prepared files a condition, to offer an open "
        "reference.",
    },
    "Tournament": {
        "against": "Type unprocessed, random, or the name of another search. The kernels se, ard "
        "and mahalanobis give their own recommendation from the same answers."
    },
}
