import numpy as np
import pytest

from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import AskRefinement, Decision
from mpdf_ros.core.events import NewSubject, Opinions, Outcome, Retune
from mpdf_ros.core.model import Model
from mpdf_ros.core.subject import MOST_SUBJECTS
from mpdf_ros.policy import load_policy
from mpdf_ros.storage import state
from support.opinions import config_of, world
from support.scenario import BLOCKED, CLEAR, MS, Scene

REFINING = {"sources.camera.refine.topic": "/refined", "deliberation.refine_budget": 1}
UNSURE = (0.55, 0.45)


def say(scene, ms, sources=("camera", "lidar", "sonar"), refined=False, stamp=None, **said):
    stamp_ns = (ms if stamp is None else stamp) * MS
    for source in sources:
        rows = np.array([*said.values()], float)
        scene.send(ms, Opinions(source, stamp_ns, tuple(said), rows, refined))


def on(scene, subject):
    return [decision for decision in scene.decisions if decision.subject == subject]


def messages(keys, together):
    """Three sources at their own rates and delays, each of which misses some subjects."""
    found = {}
    for key in keys:
        rng, offset_ms = np.random.default_rng(ord(key)), 0 if together else 13 * ord(key) % 90
        for t, said in enumerate(world(ord(key), 120, labels=2, skill=1, stay=20)[1]):
            for source, row in enumerate(said):
                if rng.random() < 0.9 and (source < 2 or t % 3 == 0):
                    stamp_ns = (100 * t + offset_ms + 1000) * MS
                    found.setdefault((stamp_ns + 7 * source * MS, stamp_ns, source), {})[key] = row
    return [
        (now_ns, Opinions(f"s{source}", stamp_ns, tuple(said), np.array([*said.values()])))
        for (now_ns, stamp_ns, source), said in sorted(found.items())
    ]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("settings", [{}, {"safe_label": "l1", "sources.s2.veto": True}])
def test_interleaved_subjects_decide_as_each_would_alone(together, settings, monkeypatch):
    config = config_of(3, 2, settings)
    teacher = Arbiter(config, load_policy())
    truth, lessons = world(ord("z"), 120, labels=2, skill=1, stay=20)[0], messages("z", True)
    for t, label in enumerate(truth):
        stamp_ns = (100 * t + 1000) * MS
        lessons.append((stamp_ns + 95 * MS, Outcome(stamp_ns, (f"l{label}",), subject="z")))
    list(drive(teacher, sorted(lessons, key=lambda timed: timed[0])))
    assert teacher.agents.model.remembers and teacher.agents.model.trust > 0.5
    monkeypatch.setattr(Model, "observe", lambda *_: 0)  # frozen

    def decisions(keys):
        arbiter = Arbiter(config, load_policy())
        state.restore(state.snapshot(config, teacher.arrays()), config, arbiter.arrays())
        made = [d for d in drive(arbiter, messages(keys, together)) if isinstance(d, Decision)]
        return [d for d in made if d.decided_ns < 12_500 * MS]

    every = decisions("abcde")
    for key in "abcde":
        alone, among = decisions(key), [d for d in every if d.subject == key]
        assert len(alone) > 100
        for ours, theirs in zip(among, alone, strict=True):
            close = {"confidence": pytest.approx(theirs.confidence, abs=1e-4)}
            close["probabilities"] = pytest.approx(theirs.probabilities, abs=1e-4)
            assert vars(ours) == vars(theirs) | close


def test_a_batch_shares_one_call_of_the_policy_and_one_refinement(monkeypatch):
    policy, calls = load_policy(), []
    run = policy.model.run
    monkeypatch.setattr(policy.model, "run", lambda *given: calls.append(1) or run(*given))
    scene = Scene(REFINING, policy=policy)
    say(scene, 0, **{f"door_{i}": UNSURE for i in range(30)})
    assert (len(calls), len(scene.all(AskRefinement))) == (1, 1)
    say(scene, 20, ["camera"], refined=True, stamp=0, door_3=(0, 1))
    assert {decision.decided_ns for decision in scene.decisions} == {20 * MS}
    assert [d.subject for d in scene.decisions if d.label == "blocked"] == ["door_3"]


def test_a_veto_holds_only_its_own_subject():
    scene = Scene({"safe_label": "blocked", "sources.sonar.veto": True})
    say(scene, 0, ["camera", "lidar"], left=CLEAR, right=CLEAR)
    say(scene, 1, ["sonar"], stamp=0, left=BLOCKED, right=CLEAR)
    assert {d.subject: d.reason for d in scene.decisions} == {
        "left": "veto: sonar",
        "right": "vote",
    }


def test_an_outcome_grades_its_own_subject():
    scene = Scene()
    say(scene, 0, left=CLEAR, right=BLOCKED)
    scene.send(50, Outcome(0, ("blocked",), subject="right"))
    assert [graded.record.decision.subject for graded in scene.all(Graded)] == ["right"]


def test_a_subject_that_goes_unnamed_gets_the_fallback_and_then_expires():
    scene = Scene({"safe_label": "blocked"})
    say(scene, 0, gone=CLEAR)
    scene.until(10_000)
    assert [decision.label for decision in on(scene, "gone")[:2]] == ["clear", "blocked"]
    assert 2_900 * MS <= on(scene, "gone")[-1].decided_ns <= 3_000 * MS
    assert on(scene, "")[-1].decided_ns > 9_800 * MS


def test_past_the_limit_a_subject_is_counted_and_named_and_later_finds_room():
    scene = Scene()
    say(scene, 0, **{str(number): CLEAR for number in range(MOST_SUBJECTS + 1)})
    assert len(scene.decisions) == MOST_SUBJECTS and scene.state("lidar").malformed == 1
    assert "256 subjects" in scene.notices[0]
    say(scene, 4000, late=CLEAR)
    assert on(scene, "late")[0].label == "clear"


@pytest.mark.parametrize("keys", [("a", "a"), ("a", ""), ("a", "b" * 101), ("a",)])
def test_a_message_with_bad_keys_is_malformed(keys):
    scene = Scene()
    scene.send(0, Opinions("lidar", 0, keys, np.array([CLEAR, CLEAR])))
    assert scene.state("lidar").malformed == 1 and not scene.arbiter.busy


def test_a_source_with_no_subject_in_view_is_not_dead():
    scene = Scene()
    for ms in range(0, 5000, 100):
        scene.send(ms, Opinions("lidar", ms * MS, (), np.zeros((0, 2))))
    assert (scene.state("lidar").state, scene.state("sonar").state) == ("ok", "dead")


def persistent_scene():
    scene = Scene(REFINING | {"deliberation.refine_budget": 0})
    for t, said in enumerate(world(0, 600, labels=2, stay=30)[1]):
        scene.say(100 * t, **dict(zip(scene.config.sources, said, strict=True)))
    return scene


@pytest.mark.parametrize("label", ["clear", "blocked"])
def test_a_refinement_that_misses_its_deadline_moves_the_next_decisions(label):
    scene, even = persistent_scene(), dict.fromkeys(("camera", "lidar", "sonar"), (0.5, 0.5))
    scene.send(59_990, NewSubject())
    scene.send(59_990, Retune({"deliberation.refine_budget": 1}))
    for ms in (60_000, 60_100):
        scene.say(ms, **even)
    scene.refine(60_195, 60_000, camera=(1, 0) if label == "clear" else (0, 1))
    scene.say(60_200, **even)
    scene.until(60_300)
    assert scene.at(60_000).refined == ("camera",) and scene.at(60_000).decided_ns <= 60_090 * MS
    assert scene.at(60_000).confidence == pytest.approx(0.5)
    assert scene.at(60_200).label == label and scene.at(60_200).confidence > 0.6


def test_a_new_subject_has_no_memory():
    scene, even = persistent_scene(), dict.fromkeys(("camera", "lidar", "sonar"), (0.5, 0.5))
    scene.say(60_000, **even)
    scene.send(60_050, NewSubject())
    scene.say(60_100, **even)
    assert scene.at(60_000).confidence > 0.6 and scene.at(60_100).confidence == pytest.approx(0.5)
