"""Registers the tasks with Gymnasium. Isaac Lab imports this through the ``isaaclab.tasks`` entry point."""

import gymnasium as gym

from vofa_tasks.stages import STAGES

for _stage in STAGES.values():
    gym.register(
        id=_stage.task,
        entry_point=f"vofa_tasks.{_stage.env}",
        disable_env_checker=True,
        kwargs={
            "env_cfg_entry_point": f"vofa_tasks.{_stage.package}.env_cfg:{_stage.package.title()}EnvCfg",
            "rsl_rl_cfg_entry_point": f"vofa_tasks.{_stage.package}.agents.rsl_rl_cfg:{_stage.package.title()}RunnerCfg",
            "default_agent": "rsl_rl",
        },
    )
