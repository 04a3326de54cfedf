"""Runs sessions, and stores and exports their data. Imports no Qt.

- Select a trial: `SessionRunner.advance_to_trial` calls the step's `StepLogic.select_trial`.
- Log an answer (a response): `SessionRunner.log_answer`.
- Set a level: `earmark.sound.levels.plan_levels` computes each stimulus's gain, which
  `StepContext.get_sound` passes to the player. The subject's volume is applied on top of it, by
  `LevelLogic._set_playback_level`.
"""
