"""The backends that ``physics=NAME`` chooses from."""

from __future__ import annotations

from typing import Any

from isaaclab.app.sim_launcher import SimulationLauncher
from isaaclab.utils import configclass
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg, NewtonShapeCfg
from isaaclab_physx.physics import PhysxCfg
from isaaclab_tasks.utils import PresetCfg, preset

from vofa_sim2real.core.errors import UserError
from vofa_tasks.learning.machine import default_device


@configclass
class SolverCfg(MJWarpSolverCfg):
    """Settings shared by both MuJoCo backends."""

    integrator: str = "implicitfast"
    cone: str = "elliptic"
    """With the default pyramid, friction depends on the direction in the world."""
    iterations: int = 30
    """Fewer gain no speed, as the solver stops when it has converged, and fling boxes over."""
    ls_iterations: int = 30
    tolerance: float = 1e-4
    jacobian: str = "sparse"
    """MuJoCo would take a dense one for the robot alone, which on a CPU slows its own engine and Warp's far more."""
    njmax: int = 160
    nconmax: int = 48


@configclass
class ThreadedSolverCfg(SolverCfg):
    class_type: str = "vofa_tasks.physics.manager:NewtonThreadedMuJoCoManager"
    threads: int | None = None
    """None uses every core that the process may run on."""


@configclass
class MuJoCoCfg(NewtonCfg):
    launcher_type: str = "vofa_tasks.physics.presets:AnyDeviceLauncher"
    solver_cfg: MJWarpSolverCfg = SolverCfg()
    default_shape_cfg: NewtonShapeCfg = NewtonShapeCfg(gap=0.0)


@configclass
class MuJoCoCpuCfg(MuJoCoCfg):
    launcher_type: str = "vofa_tasks.physics.presets:CpuLauncher"
    solver_cfg: MJWarpSolverCfg = ThreadedSolverCfg()


@configclass
class PhysicsPresets(PresetCfg):
    mujoco_cpu: NewtonCfg = MuJoCoCpuCfg()
    newton_mjwarp: NewtonCfg = MuJoCoCfg()
    isaacsim_physx: PhysxCfg = PhysxCfg()
    default: NewtonCfg = mujoco_cpu if default_device() == "cpu" else newton_mjwarp


def backend_name(cfg: Any) -> str:
    """The preset's name, for a resolved ``sim.physics``."""
    return {MuJoCoCpuCfg: "mujoco_cpu", MuJoCoCfg: "newton_mjwarp"}.get(type(cfg), "isaacsim_physx")


def is_physx(cfg: Any) -> bool:
    return not isinstance(cfg, NewtonCfg)


def by_device[T](cpu: T, gpu: T) -> Any:
    """A setting that suits the machine, or its CPU under ``physics=mujoco_cpu``."""
    return preset(default=cpu if default_device() == "cpu" else gpu, mujoco_cpu=cpu)


class AnyDeviceLauncher(SimulationLauncher):
    """Replaces Isaac Lab's default device, which is CUDA whether or not there is one."""

    def __init__(self, args: dict[str, Any]) -> None:
        if not args.get("device_explicit") and not args.get("distributed"):
            args["device"] = self.default_device()
        self.device = args["device"]
        if self.device != "cpu" and self.default_device() == "cpu":
            raise UserError(f"--device {self.device} needs a CUDA GPU and physics=newton_mjwarp; use --device cpu.")

    default_device = staticmethod(default_device)


class CpuLauncher(AnyDeviceLauncher):
    @staticmethod
    def default_device() -> str:
        return "cpu"
