"""Configuration of ``VOFA-Student-v0``."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from isaaclab.managers import ObservationGroupCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from vofa_sim2real.core.robot import RobotSpec
from vofa_tasks.common.env_cfg import ObsTerm
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import networks
from vofa_tasks.learning.controller_spec import ControllerSpec
from vofa_tasks.learning.student import StudentInputs
from vofa_tasks.push.env_cfg import BoxEnvCfg, PushSceneCfg, TeacherInputsCfg, teacher_inputs, term
from vofa_tasks.push.mdp import rewards
from vofa_tasks.student.camera import HeadCameraCfg
from vofa_tasks.student.mdp import observations


@configclass
class StudentSceneCfg(PushSceneCfg):
    head_camera: HeadCameraCfg = HeadCameraCfg()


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
class StudentEnvCfg(BoxEnvCfg):
    teacher: str = "teacher"
    """The teacher: a checkpoint of it or of a student that it taught. A stage's name is the shipped one."""
    controller: str | None = None  # type: ignore[assignment]
    """By default, the controller that the teacher was trained on. Any other is refused."""
    inputs: StudentInputs = StudentInputs()
    scene: StudentSceneCfg = StudentSceneCfg()
    observations: ObservationsCfg = ObservationsCfg()
    rewards: RewardsCfg = RewardsCfg()
    curriculum: None = None

    def parents(self) -> dict[str, checkpoints.Checkpoint]:
        teacher = checkpoints.load_stage(self.teacher, "teacher")
        controller = checkpoints.load_stage(self.controller or self.teacher, "controller")
        checkpoints.require_parent(teacher, controller)
        return {"controller": controller, "teacher": teacher}

    def adopt(self, trained: checkpoints.Checkpoint) -> None:
        self.inputs = networks.student_inputs(trained)

    def inherit(self, trained: checkpoints.Checkpoint) -> None:
        """A student soon learns other input scales."""

    def record(self) -> dict[str, Any]:
        record = super().record()
        return {**record, "inputs": asdict(self.inputs), "camera": record["trained_on"][0]["camera"]}

    def finalize(self, controller: ControllerSpec, robot: RobotSpec) -> None:
        super().finalize(controller, robot)
        if type(self.observations.teacher) is TeacherInputsCfg:
            self.observations.teacher = teacher_inputs(self.parents()["teacher"])
