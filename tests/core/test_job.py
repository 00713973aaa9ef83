"""Job files: read as people save them, or refused with the cause."""

import pytest

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.job import job_from_goals, load_job

JOB = """\
moves:
  - box: {near: [2.0, 0.5], size: [0.9, 0.7, 0.7]}
    to: {position: [5.3, 1.6], yaw: 0}
  - box: {again: true}
    to: {position: [5.3, 0.3]}
    tolerance: {position: 0.3}
    skill: student
"""


def read(tmp_path, content):
    (tmp_path / "job.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_job(tmp_path / "job.yaml")


def test_a_job_has_the_documented_defaults_however_it_was_saved(tmp_path):
    job = read(tmp_path, JOB)
    first, second = job.moves
    assert (first.tolerance.position, first.tolerance.yaw, first.skill) == (0.15, 0.175, None)
    assert second.to.yaw is None and job.final_moves == (1,)
    assert read(tmp_path, JOB.replace("\n", "\r\n").encode("utf-8-sig")) == job


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("yaw: 0", "yaw: 90", "yaw"),
        ("[5.3, 1.6]", "[5300, 1600]", "position"),
        ("[0.9, 0.7, 0.7]", "[0.9, 0.7]", "size"),
        ("tolerance", "tolerence", "tolerence"),
        ("[5.3, 0.3]", "[5.3, 0.3], yaw: 1", "student cannot turn"),
        ("{again: true}", "{}", "move 2 does not say which box"),
        ("skill: student", "skill: student\n---\nmoves: []", "2 documents"),
    ],
)
def test_a_bad_job_is_refused_with_its_cause(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, JOB.replace(old, new))


def test_a_goal_is_a_move_of_the_nearest_box_by_the_student():
    (move,) = job_from_goals([(3, 1)]).moves
    assert (move.box.near, move.skill, move.tolerance.position) == (None, "student", 0.3)
