"""Teaching an arbiter of objects from a few labelled frames."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from mpdf_ros.errors import InputError
from mpdf_ros.objects import make_arbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.storage import state
from mpdf_ros.teaching.objects import fitting
from mpdf_ros.teaching.objects.examples import Examples
from support.bags import planted_robot
from support.street import CAR, LABELS, Run, configure, record, street, timed

FRAMES, EVERY = 150, 6
EVENTS = street(FRAMES)
UNLABELLED = [event for event in EVENTS if event.key != "outcomes"]
LABELLED = [event for event in EVENTS if event.key == "outcomes"][::EVERY]


def mpdf(*arguments):
    return planted_robot.mpdf(*arguments).output


def table(path, frames):
    rows = [
        f"{frame.stamp_ns},{LABELS[label]},{','.join(map(str, box))}\n"
        for frame in frames
        for label, box in zip(frame.labels, frame.boxes, strict=True)
    ]
    path.write_text("stamp_ns,label,x1,y1,x2,y2\n" + "".join(rows))
    return path


def weights(path):
    return state.read_state(path).arrays["worth.weights"].values


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    return record(tmp_path_factory.mktemp("street"), UNLABELLED, {"outcomes.topic": ""})


@pytest.fixture(scope="module")
def taught(tmp_path_factory, unlabelled):
    folder = tmp_path_factory.mktemp("taught")
    truth, out = table(folder / "truth.csv", LABELLED), folder / "robot.state"
    said = mpdf("teach", *unlabelled, "--truth", truth, "--out", out)
    assert f"{len(LABELLED)} labelled frames." in said and "Lower is better" in said
    return out


def test_a_few_frames_make_another_street_better_calibrated(taught):
    config, figures = configure(), []
    for path in None, taught:
        arbiter = make_arbiter(config, load_policy(config.policy))
        arbiter.learner.objects.learns = False
        if path:
            assert state.restore(state.read_state(path), config, arbiter.arrays()) == []
        run = Run(timed(street(FRAMES, seed=1)), arbiter=arbiter)
        score = run.tally().score(None, CAR)
        figures.append((score.average_precision, score.calibration_error))
    (precision, error), (taught_precision, taught_error) = figures
    assert taught_precision >= precision - 0.01 and taught_error < 0.9 * error


def test_labels_on_the_outcome_topic_teach_what_a_table_does(taught, tmp_path):
    mpdf("teach", *record(tmp_path, UNLABELLED + LABELLED), "--out", tmp_path / "state")
    assert np.abs(weights(taught)).max() > 0.2
    np.testing.assert_allclose(weights(tmp_path / "state"), weights(taught), atol=0.1)


def test_two_recordings_pool_their_frames(unlabelled, tmp_path):
    truths = [table(tmp_path / f"{n}.csv", LABELLED[n : 12 + n : 2]) for n in (0, 1)]
    bags = unlabelled[0], *unlabelled
    given = "--truth", truths[0], "--out", tmp_path / "state"
    assert "12 labelled frames" in mpdf("teach", *bags, *given, "--truth", truths[1])
    with pytest.raises(InputError, match="one --truth for each recording"):
        mpdf("teach", *bags, *given)


@pytest.mark.parametrize(
    ("frames", "problem"),
    [
        (LABELLED[:9], "at least 10 labelled frames, and 9 match"),
        (
            [replace(f, boxes=((2, 2, 9, 9),) * len(f.boxes)) for f in LABELLED],
            "no labelled box overlaps a detection",
        ),
    ],
)
def test_labels_that_cannot_teach_are_refused_and_the_state_is_kept(
    frames, problem, unlabelled, taught, tmp_path
):
    before, truth = taught.read_bytes(), table(tmp_path / "truth.csv", frames)
    with pytest.raises(InputError, match=problem):
        mpdf("teach", *unlabelled, "--truth", truth, "--out", taught)
    assert taught.read_bytes() == before


def test_the_fit_ends_where_its_cost_is_flat(monkeypatch):
    rng, shape, count = np.random.default_rng(0), (4, 2, 2, 3), 200
    flags, features = rng.random((2, count, 4)) < 0.7, rng.normal(size=(count, 4, 3))
    right = features[:, 0, 0] + rng.normal(size=count) > 0
    labels = np.zeros(count, int)
    examples = Examples(labels, labels, right, *flags, rng.normal(size=(count, 4)), features)
    monkeypatch.setattr(fitting, "SHARED_PULL", fitting.OWN_PULL)
    fit = fitting.Fit(examples, shape)

    def cost(flat):
        """With one label, its own weights and the shared ones each take a half."""
        losses = fitting.REPETITION * fit.losses(flat.reshape(shape)).sum()
        return losses + fitting.OWN_PULL * (flat.reshape(shape)[:, 0] ** 2).sum() / 4

    assert np.abs(approx_fprime(np.zeros(np.prod(shape)), cost)).max() > 1
    assert np.abs(approx_fprime(fit.best().ravel(), cost)).max() < 0.02
