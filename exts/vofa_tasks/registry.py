"""Registers the tasks with Gymnasium. Isaac Lab imports this through the ``isaaclab.tasks`` entry point."""

import gymnasium as gym

from vofa_tasks.learning.stages import STAGES

for _stage in STAGES.values():
    _package = f"vofa_tasks.{_stage.package}"
    _skrl = {"skrl_cfg_entry_point": f"{_package}.agents:{_stage.skrl_cfg}"} if _stage.skrl_cfg else {}
    gym.register(
        id=_stage.task,
        entry_point=f"vofa_tasks.{_stage.env}",
        disable_env_checker=True,
        kwargs={
            "env_cfg_entry_point": f"{_package}.presets:EnvPresets",
            "rsl_rl_cfg_entry_point": f"{_package}.presets:AgentPresets",
            "default_agent": "rsl_rl",
            **_skrl,
        },
    )
