"""Configuration of ``VOFA-Student-v0``."""

from __future__ import annotations

from isaaclab.managers import ObservationGroupCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from vofa_tasks.common.env_cfg import ObsTerm
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.controller import ControllerSpec
from vofa_tasks.push.mdp import rewards
from vofa_tasks.student.mdp import observations
from vofa_tasks.teacher.env_cfg import TeacherEnvCfg, TeacherInputsCfg, teacher_inputs, term


@configclass
class ObservationsCfg:
    @configclass
    class PolicyCfg(ObservationGroupCfg):
        history = ObsTerm(func=observations.Proprioception, params={"goal_noise": 1.0})

    @configclass
    class DepthCfg(ObservationGroupCfg):
        frames = ObsTerm(func=observations.Depth, params={"augment": preset(default=True, no_depth_noise=False)})

    @configclass
    class TruthCfg(ObservationGroupCfg):
        truth = ObsTerm(func=observations.truth)

    policy = PolicyCfg()
    depth = DepthCfg()
    teacher = TeacherInputsCfg()
    truth = TruthCfg()


@configclass
class RewardsCfg:
    """DAgger needs no reward. These are only for the logs."""

    arrival = term(rewards.arrival, 1.0)
    body_contact = term(rewards.body_contact, -1.0)


@configclass
class StudentEnvCfg(TeacherEnvCfg):
    teacher: str = "teacher"
    """The teacher: a checkpoint of it or of a student that it taught. A stage's name is the shipped one."""
    controller: str | None = None  # type: ignore[assignment]
    """By default, the controller that the teacher was trained on. Any other is refused."""
    observations: ObservationsCfg = ObservationsCfg()  # type: ignore[assignment]
    rewards: RewardsCfg = RewardsCfg()  # type: ignore[assignment]
    curriculum: None = None

    def parents(self) -> dict[str, checkpoints.Checkpoint]:
        teacher = checkpoints.load_stage(self.teacher, "teacher")
        controller = checkpoints.load_stage(self.controller or self.teacher, "controller")
        checkpoints.require_parent(teacher, controller)
        return {"controller": controller, "teacher": teacher}

    def finalize(self, spec: ControllerSpec) -> None:
        super().finalize(spec)
        if type(self.observations.teacher) is TeacherInputsCfg:
            self.observations.teacher = teacher_inputs(self.parents()["teacher"])
