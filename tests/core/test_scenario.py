import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario, load_scenarios, outside
from vofa_sim2real.core.schema import MAX_FILE_BYTES

MANUAL = (Path(__file__).parents[2] / "docs/scenarios.md").read_text(encoding="utf-8")
CLEAN = """name: quai de déchargement
box:
  size: [0.8, 1.0, 0.7]
  mass: [5, 9]
  position: [[1.8, 2.2], 0]
goals:
  - [4.0, 1.0]
  - {distance: 3, bearing: [1, 2], either_side: true}
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "bay.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_scenarios(path)

    return load


def test_quantities_become_ranges_and_the_rest_is_the_papers_scene(load):
    (scenario,) = load(CLEAN)
    assert scenario.box.size == ((0.8, 0.8), (1.0, 1.0), (0.7, 0.7))
    assert scenario.box.position == ((1.8, 2.2), (0.0, 0.0))
    assert scenario.goals[1].position.distance == (3.0, 3.0)
    assert scenario.box.friction == (0.55, 1.0)
    assert scenario.clutter is None


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("[5,", "[5e0,"),
        CLEAN.encode("utf-16"),
        CLEAN + "---\n",
    ],
    ids=["crlf", "bom", "exponent", "utf-16", "trailing separator"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(("text", "mass"), [("010", 10), ("08", 8), ("1e1", 10), ("+2.", 2), (".5", 0.5), ("'7'", 7)])
def test_numbers_are_decimal(load, text, mass):
    assert load(f"box:\n  mass: {text}")[0].box.mass == (mass, mass)


def test_unnamed_documents_take_the_files_stem(load):
    assert [scenario.name for scenario in load("box: {mass: 2}")] == ["bay"]
    assert [scenario.name for scenario in load("{}\n---\nname: 17\n---\n{}")] == ["bay 1", "17", "bay 3"]


def test_the_manuals_examples_load_survive_json_and_can_be_drawn(load):
    scenarios = [scenario for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL) for scenario in load(text)]
    assert [scenario.is_job for scenario in scenarios] == [False, True, True, False, False]
    for scenario in scenarios + load(CLEAN + "clutter: {}") + load("boxes: []"):
        assert Scenario.model_validate_json(scenario.model_dump_json()) == scenario
        assert draw(scenario, episode_rng(0, scenario.name, 0)).job.moves


def test_the_manual_names_every_key_and_choice():
    schema = Scenario.model_json_schema()
    sections = [schema, *schema["$defs"].values()]
    keys = {key for section in sections for key in section["properties"]}
    choices = set(re.findall(r"\w+", " ".join(re.findall(r"'enum': \[(.*?)\]", str(schema)))))
    assert {"pause", "walled_off"} < keys | choices
    assert (keys | choices) - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", MANUAL)))) == set()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("box: {mas: 3}", "box: unknown key 'mas'. Did you mean 'mass'?"),
        ("box: {center_of_mass: [0, 0, 0]}", "Did you mean 'centre_of_mass'?"),
        ("goals: [{distanse: 3}]", "goals[0]: unknown key 'distanse'. Did you mean 'distance'?"),
        ("box: {mass: -1}", "box.mass: -1 is outside the allowed 0.1 to 100 kg"),
        ("box: {mass: .nan}", "expected a finite number"),
        ("box: {mass: 5 kg}", "with no unit"),
        ("box: {mass: yes}", "expected a finite number"),
        ("box: {mass: [9, 4]}", "reversed. Write [4, 9]"),
        ("box: {size: [80, 100, 70]}", "divide centimetres by 100"),
        ("box: {size: [1, 1]}", "expected [length, width, height]"),
        ("goals: [[400, 100]]", "divide centimetres by 100"),
        ("goals: [4, 1]", "expected a list, even of one entry"),
        ("goals: []", "0 goals"),
        ("box: {yaw: 45}", "radians"),
        ("goals: [{distance: 3, bearing: [-5, 5]}]", "over a full turn. Angles are in radians: multiply degrees"),
        ("goals: [{position: {distance: 3, bearing: [-5, 5]}}]", "over a full turn"),
        ("box: {yaw: [-4, 4]}", "over a full turn"),
        ("moves: [{to: {position: [3, 0], yaw: [-5, 5]}}]", "over a full turn"),
        ("floor: {slope: 2}", "multiply degrees"),
        ("sensors: {imu_tilt: 2}", "multiply degrees"),
        ("box:\n  mass: 1:8", "For a range, write [1, 8]"),
        ("box:\n  mass: 3:8.5", "For a range, write [3, 8.5]"),
        ("box:\n  mass: 1-8", "For a range, write [1, 8]"),
        ("box:\n  mass: 1 to 8", "For a range, write [1, 8]"),
        ("box:\n  mass: 1,5", "expected a finite number such as 0.5"),
        ("box:\n  mass: 1_5", "expected a finite number"),
        ("box:\n  mass: 0x10", "expected a finite number"),
        ("shoves: [{time: 1:30, distance: 1}]", "'1:30' is not a number"),
        ("clutter:", "the key 'clutter' has no value"),
        ("box:\nmass: 3", "the key 'box' has no value"),
        ("sensors:\n  min_depth:", "the key 'min_depth' has no value"),
        ("box: {mass:3}", "the key 'mass:3' has no value"),
        ("motors: {strength: feeble}", "expected weak, strong, any"),
        ("box: {mass: 2}\nboxes: [{mass: 3}]", "both 'box' and 'boxes'"),
        ("goals: [[3, 0]]\nmoves: [{to: {position: [3, 0]}}]", "both 'goals' and 'moves'"),
        ("moves: [{box: 1, to: {position: [3, 0]}}]", "is for box 1, but there are 1"),
        ("moves: [{to: {position: [3, 0]}}, {to: {position: [4, 0]}}]", "moves[1] does not say which box"),
        ("moves: [{to: {position: [3, 0], yaw: 0}, skill: student}]", "cannot turn a box"),
        ("storeroom: {}\nclutter: {}", "'storeroom' draws the room"),
        ("people: [{path: [[0.4, 0]]}]", "they can start on the robot"),
        ("sensors: {pose: own, goal_source: odometry}", "takes no 'goal_source'"),
        ("box: {position: [0.5, 0]}", "can start on the robot"),
        ("box: {position: [[-3, 3], [-2, 3]]}", "can start on the robot"),
        ("box: {position: {distance: [0.9, 2]}}", "can start on the robot"),
        ("box: {centre_of_mass: [0, 0.6, 0]}", "outside the box"),
        ("obstacles: [{position: [2, 0], size: [5, 0.1, 1]}]", "obstacles[0]: it can start on the robot"),
        ("clutter: {count: 45}", "49 cuboids"),
        ("sensors: {command_delay: 0.07}", "allowed 0 to 0.06 s"),
        ("sensors: {goal_source: gps}", "'exact' or 'odometry'"),
        ("box:\n  mass: 2\n  mass: 3", "line 3 is not valid YAML: the key 'mass' appears twice"),
        ("name: a\n---\nname: a", "two scenarios named 'a'"),
        ("name: a\n---\nbox: 3", "Document 2"),
        ("- 1", "expected 'key: value' entries"),
        ("box: [", "not valid YAML"),
        ("box: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("name: é".encode("latin-1"), "UTF-8"),
        ("# nothing", "is empty"),
        pytest.param("[" * 5000, "not valid YAML", id="deep"),
        pytest.param("#" * (MAX_FILE_BYTES + 1), "over the limit of 100 kB", id="large"),
    ],
)
def test_bad_input_names_its_cause(load, content, message):
    with pytest.raises(UserError) as error:
        load(content)
    assert message in str(error.value)


def test_a_missing_file_is_a_user_error(tmp_path):
    with pytest.raises(UserError, match="No such file"):
        load_scenarios(tmp_path / "none.yaml")


def test_a_box_square_to_the_robot_may_start_nearer_than_a_turned_one():
    assert Scenario(box={"position": [0.85, 0], "yaw": 0}).box.position[0] == (0.85, 0.85)
    with pytest.raises(ValidationError):
        Scenario(box={"position": [0.85, 0], "yaw": math.pi / 4})


KEYS = st.sampled_from([*Scenario.model_fields, "count", "size", "mass", "position", "distance", "rpy"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_document_is_refused_or_lies_within_itself(document):
    try:
        scenario = Scenario.model_validate(document)
    except ValidationError:
        return
    assert outside(scenario, [scenario]) == []


def test_outside_compares_with_the_union_of_training():
    trained = [Scenario(), Scenario(box={"mass": [8, 12]}), Scenario(box={"mass": [20, 25]})]
    inside = Scenario(box={"mass": [5, 10], "position": [2, 0]}, goals=[{"distance": 3, "bearing": [2.09, 3.14]}])
    assert outside(inside, trained) == []
    assert outside(Scenario(box={"mass": 17}), trained) == [
        "The box's mass is 17 kg, but training covered 1 to 12 kg and 20 to 25 kg."
    ]


@pytest.mark.parametrize(
    ("change", "subject"),
    [
        ({"box": {"position": [-2, 0]}}, "The box's angle from straight ahead"),
        ({"goals": [[3, 0], [-6, 0]]}, "The length of a push"),
        ({"shoves": [{"time": 1, "distance": 0.5}]}, "The length of a shove"),
        ({"clutter": {}}, "The scene has obstacles"),
        ({"camera": {"horizontal_fov": 1.2}}, "The camera's horizontal field of view"),
        ({"sensors": {"depth_delay": 0.2}}, "The depth delay"),
        ({"floor": {"glossy": True}}, "The floor is glossy"),
        ({"floor": {"slope": 0.05}}, "The floor's slope"),
        ({"motors": {"friction": 2}}, "The joints' share of friction"),
    ],
)
def test_each_departure_gets_one_sentence(change, subject):
    (sentence,) = outside(Scenario(**change), [Scenario()])
    assert sentence.startswith(subject)


def test_the_light_modules_do_not_import_torch():
    code = "import sys; from vofa_sim2real.core import episode, errors, judge, scenario; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("text", ["box:\n\tmass: 3\n", "name:\N{NO-BREAK SPACE}bay\nbox: {}\n"])
def test_blanks_that_only_look_like_spaces_are_named(tmp_path, text):
    (tmp_path / "pasted.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match="tabs or no-break spaces"):
        load_scenarios(tmp_path / "pasted.yaml")
