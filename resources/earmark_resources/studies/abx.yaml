title: ABX
description: Can you hear the difference? Tests each condition against the reference, with an exact p-value.
stimuli: audio/{programme}/{condition}
steps:
  - kind: abx
    reference: reference  # the condition against which the others are judged
    rounds: 5             # trials per condition and programme
    training: true        # starts with a few trials with feedback, excluded from the results
    feedback: false       # whether test trials show if the answer was correct
    loop: true
    waveform: true        # lets the subject select a region to loop
    listen_at_least: 1.0  # minimum listening time per signal, in seconds
