title: BS.1116
description: Small impairments. Identify the hidden reference and grade the other signal.
stimuli: audio/{programme}/{condition}
steps:
  - kind: bs1116
    reference: reference  # the condition against which the others are judged
    rounds: 2             # per condition and programme; screening needs about 18 trials in all
    training: true        # starts with a few trials with feedback, excluded from the results
    listen_at_least: 1.0  # minimum listening time per signal, in seconds
