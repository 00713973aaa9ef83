"""The torch modules that training and the export share."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from vofa_sim2real.core import t1
from vofa_tasks.learning import depth, mirror
from vofa_tasks.learning.command import COMMAND_MIRROR, GEOMETRY_MIRROR, CommandScale, push_geometry
from vofa_tasks.learning.controller import ControllerIO, input_mirror
from vofa_tasks.learning.controller_spec import ControllerSpec
from vofa_tasks.learning.dagger import ReplayBuffer
from vofa_tasks.learning.ppo import Gaussian
from vofa_tasks.learning.student import TemporalConv

SPEC = ControllerSpec()
JOINTS = mirror.joints(t1.T1)
SENSED_MIRROR = mirror.join(mirror.AXIAL, mirror.VECTOR, JOINTS, JOINTS)
YES, NO = torch.ones(1, 1, dtype=torch.bool), torch.zeros(1, 1, dtype=torch.bool)
seeded = given(st.integers(0, 2**31).map(torch.manual_seed))
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def reading(io, speed=1.0):
    return torch.cat([torch.randn(6), torch.lerp(io.low, io.high, torch.rand(23)), speed * torch.randn(23)])[None]


@quick
@seeded
def test_targets_respect_position_and_torque_limits_whatever_the_network_says(_):
    io = ControllerIO(SPEC, 1)
    sensed = reading(io, speed=0.5)
    io.observe(sensed, torch.randn(1, 3), torch.randn(1, 10) * 5, NO)
    targets = io.targets(torch.randn(1, 23) * 1e6, sensed)
    assert ((io.low <= targets) & (targets <= io.high)).all()
    assert ((io.kp * (targets - sensed[:, 6:29]) - io.kd * sensed[:, 29:]).abs() <= io.peak_torque + 1e-3).all()


@quick
@seeded
def test_a_mirrored_robot_half_a_stride_later_gets_mirrored_inputs_and_targets(_):
    left, right = ControllerIO(SPEC, 1), ControllerIO(SPEC, 1)
    right.phase += torch.pi
    for _ in range(6):
        sensed, velocity, upper, action = reading(left), torch.randn(1, 3), torch.randn(1, 10), torch.randn(1, 23)
        flipped = mirror.reflect(sensed, SENSED_MIRROR)
        inputs = left.observe(sensed, velocity, upper, NO)
        other = right.observe(
            flipped, mirror.reflect(velocity, mirror.TWIST), mirror.reflect(upper, mirror.upper_body(t1.T1)), NO
        )
        assert torch.allclose(mirror.reflect(inputs, input_mirror(SPEC)), other, atol=0.05)
        targets = mirror.reflect(left.targets(action, sensed), JOINTS)
        assert torch.allclose(targets, right.targets(mirror.reflect(action, JOINTS), flipped), atol=0.01)


def test_commands_glide_from_the_measured_pose_and_a_stop_fades_the_stride_out():
    io = ControllerIO(SPEC, 1)
    sensed = reading(io, speed=0.0)
    sensed[:, :3] = 0.0
    io.observe(sensed, torch.ones(1, 3), io.push_pose[None], NO)
    assert (io.upper - sensed[:, 6:16]).abs().max() <= SPEC.upper_speed * t1.CONTROL_DT + 1e-6
    strides = []
    for step in range(130):
        io.observe(sensed, torch.ones(1, 3), io.push_pose[None], YES if step >= 60 else NO)
        strides.append(io.stride.item())
    assert strides[60] == 1.0 and strides[-1] == 0.0 and torch.tensor(strides).diff().abs().max() < 0.07
    assert not io.velocity.any() and not io.lift.any()


@pytest.mark.parametrize(
    ("pitch_rate", "hip_speed", "steps"), [(0.6, 0.0, True), (0.6, -0.76, False), (0.2, 0.0, False)]
)
def test_a_standing_robot_steps_when_it_is_thrown_but_not_when_it_only_bows(pitch_rate, hip_speed, steps):
    io, sensed, strides = ControllerIO(SPEC, 1), torch.zeros(1, 52), []
    for step in range(100):
        sensed[0, 1], sensed[0, 40::6] = pitch_rate * (step < 6), hip_speed * (step < 6)
        io.observe(sensed, torch.zeros(1, 3), io.push_pose[None], YES)
        strides.append(io.stride.item())
    assert strides[10] == strides[40] == max(strides) == float(steps)
    assert strides[-1] == 0.0


@pytest.mark.parametrize(("steps_to_unload", "catches"), [(10, True), (300, False)])
def test_a_standing_robot_steps_when_the_load_on_its_arms_goes_at_a_stroke(steps_to_unload, catches):
    io, sensed, strides = ControllerIO(SPEC, 1), torch.zeros(1, 52), []
    for load in torch.cat([torch.linspace(0.0, -0.7, 300), torch.linspace(-0.7, 0.0, steps_to_unload)]):
        io.observe(sensed, torch.zeros(1, 3), io.push_pose[None], YES)
        io.targets(torch.zeros(1, 23).index_fill(1, torch.tensor([2, 6]), load), sensed)
        strides.append(io.stride.item())
    assert max(strides[:300]) == 0.0 and (max(strides) > 0.0) == catches


@quick
@seeded
def test_a_reset_robot_cannot_be_told_from_a_new_one_and_its_neighbour_is_untouched(_):
    used, new, kept = (ControllerIO(SPEC, count) for count in (2, 1, 1))
    for step in range(5):
        inputs, action = (reading(used), torch.randn(1, 3), torch.randn(1, 10), NO), torch.randn(1, 23)
        if step == 4:
            used.reset(torch.cat([YES, NO]))
        seen, alone = used.observe(*(value.expand(2, -1) for value in inputs)), kept.observe(*inputs)
        used.targets(action.expand(2, -1), inputs[0])
        kept.targets(action, inputs[0])
    assert torch.allclose(seen, torch.cat([new.observe(*inputs), alone]), atol=1e-6)


@quick
@seeded
def test_command_scaling_inverts_and_geometry_mirrors(_):
    scale, action = CommandScale(SPEC), 2 * torch.rand(4, 13) - 1
    command = torch.cat(scale(action), 1)
    assert torch.allclose(scale.inverse(command), action, atol=1e-5)
    assert torch.allclose(
        torch.cat(scale(mirror.reflect(action, COMMAND_MIRROR)), 1), mirror.reflect(command, COMMAND_MIRROR)
    )
    box, goal = torch.randn(2, 4, 2)
    flipped = push_geometry(mirror.reflect(box, mirror.PLANAR), mirror.reflect(goal, mirror.PLANAR))
    assert torch.allclose(mirror.reflect(push_geometry(box, goal), GEOMETRY_MIRROR), flipped, atol=1e-5)
    assert push_geometry(torch.zeros(1, 2), torch.zeros(1, 2)).isfinite().all()


def test_depth_scales_as_the_paper_says_and_keeps_its_orientation():
    metres = torch.tensor([0.05, 0.1, 2.05, 4.0, 9.0, torch.nan, torch.inf, -torch.inf]).repeat(1, 360, 1)
    metres[0, 180:] = 4.0
    image = depth.preprocess(metres.repeat_interleave(80, 2), 0.1, 4.0)[0]
    assert image[0, ::4] == pytest.approx([1, 1, 0.5, 0, 0, 0, 0, 0], abs=1e-6)
    assert not image[16:].any()


def test_the_three_augmentations_do_what_they_imitate():
    torch.manual_seed(0)
    image, uniform = torch.zeros(2000, 32, 32), lambda *shape: torch.rand(2000, *shape)
    image[:, 16:] = 0.6
    patched = depth.far_patches(image, uniform, 0.75)
    assert torch.equal(patched[:, 16:], image[:, 16:]) and patched[:, :16].max() <= 0.23
    assert patched[:, :16].flatten(1).any(1).float().mean() == pytest.approx(0.75, abs=0.03)
    noise = (depth.correlated_noise(image, uniform, 0.75, 0.03) - image)[:, 16:]
    assert 0.01 < noise.std() < 0.03 and noise.diff(dim=2).std() < 0.3 * noise.std()
    assert (depth.dropout(image, uniform, (0.003, 0.03))[:, 16:] == 0).float().mean() == pytest.approx(
        0.0165, abs=0.002
    )


def test_only_a_standing_robots_force_estimate_is_smoothed_and_a_reset_forgets_it():
    io, estimate = ControllerIO(ControllerSpec(), 3), torch.ones(3, 8)
    io.stride = torch.tensor([[1.0], [0.0], [0.0]])
    assert torch.allclose(io.smooth_estimate(estimate)[:, 3:5], torch.tensor([[1.0, 1.0], [1.0, 0.1], [1.0, 0.1]]))
    io.reset(torch.tensor([[False], [True], [False]]))
    assert torch.allclose(io.smooth_estimate(estimate)[:, 7], torch.tensor([1.0, 0.1, 0.19]))


def test_the_temporal_convolution_is_a_convolution():
    layer, series = TemporalConv(7, 5, 4, 2), torch.randn(3, 10, 7)
    weights = layer.linear.weight.view(5, 4, 7).mT
    expected = torch.nn.functional.conv1d(series.mT, weights, layer.linear.bias, stride=2).mT
    assert torch.allclose(layer(series), expected, atol=1e-5)


def test_the_replay_buffer_keeps_the_newest_samples_together():
    buffer = ReplayBuffer(10)
    for rows in torch.arange(16.0).split(4):
        buffer.add(inputs=rows, labels=-rows)
    batch = buffer.sample(500, "cpu")
    assert set(batch["inputs"].tolist()) == set(range(6, 16)) and torch.equal(batch["labels"], -batch["inputs"])


def test_outputs_beyond_the_largest_action_do_not_count_as_a_change_of_policy():
    noise, params = Gaussian(2, largest=10.0, init_std=0.2), []
    for outputs in ([[1.0, 300.0]], [[1.0, 500.0]], [[1.2, 500.0]]):
        noise.update(torch.tensor(outputs))
        params.append(noise.params)
    assert noise.kl_divergence(params[0], params[1]) == 0.0
    assert noise.kl_divergence(params[0], params[2]).item() == pytest.approx(0.5, abs=1e-4)
