"""Decorators that spare a term the steps on which nothing would read it."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from torch import Tensor

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv

Term = Callable[..., Tensor]


def once_per_decision(observation: Term) -> Term:
    """An observation is worked out once for all groups, and cached until the learner next looks."""

    @wraps(observation)
    def cached(env: VofaEnv) -> Tensor:
        period = env.decision_period
        moment = (env.common_step_counter // period, period, env.resets)
        if env.observation_cache.get(observation, (None,))[0] != moment:
            env.observation_cache[observation] = (moment, observation(env))
        return env.observation_cache[observation][1]

    return cached


def sampled(reward: Term) -> Term:
    """A reward that changes slowly is paid at the end of each decision, for the whole of it."""

    @wraps(reward)
    def scaled(env: VofaEnv, **params: Any) -> Tensor:
        if env.common_step_counter % env.decision_period:
            return env.zero_reward
        return reward(env, **params) * env.decision_period

    return scaled


def on_reset_steps(termination: Term) -> Term:
    """A termination is looked at only when episodes may end. See ``VofaEnvCfg.reset_interval``."""

    @wraps(termination)
    def checked(env: VofaEnv, **params: Any) -> Tensor:
        return termination(env, **params) if env.may_reset else env.no_termination

    return checked
