"""Each compiled kernel gives what its definition does. test/replay/test_cdr.py has the decoder."""

import numpy as np
import pytest

from mpdf_ros import kernels
from mpdf_ros.kernels import boxes, sightings, voting

pytestmark = pytest.mark.skipif(kernels.BUILT is None, reason=kernels.WHY_NOT)


def opinions(rng, *shape):
    """Some are top-k ones, with zeros."""
    return rng.dirichlet(np.full(shape[-1], 0.5), shape[:-1]) * (rng.random(shape) < 0.8)


def rows(rng, *shape):
    made = rng.random((*shape, boxes.WIDTH))
    made[..., 1:4] = rng.integers(2, size=(*shape, 3))
    made[..., boxes.IMAGE] = rng.random(shape) < 0.2
    made[..., 6:8] += made[..., 4:6]
    solids = made[..., boxes.SOLID]
    solids[..., boxes.CENTRE] = 3 * rng.standard_normal((*shape, 3))
    solids[..., boxes.TURN] /= np.linalg.norm(solids[..., boxes.TURN], axis=-1, keepdims=True)
    return made


def arguments(rng):
    """For every kernel, of random sizes."""
    cases, masks, channels, count = rng.integers(1, [4, 7, 9, 70])
    labels, n, m = rng.integers([2, 0, 0], [12, 6, 6])
    heard = (rng.random((channels, count)) < 0.7).astype(np.float32)
    roots = np.sqrt(opinions(rng, channels, count, labels)).swapaxes(1, 2) * heard[:, None]
    weights = (rng.random(count) * (rng.random(count) < 0.8)).astype(np.float32)
    known = heard, rng.integers(labels, size=count), weights
    mass = kernels.DEFINITIONS["tally"](*known, labels)
    said, logits = opinions(rng, cases, channels, labels), rng.normal(0, 3, (2, masks, labels))
    shares = rng.random((cases, masks, channels))
    jointly = rng.normal(size=(cases, masks, 2, labels))
    fitted = rng.normal(size=(masks, channels, labels)), *voting.softmax(logits)
    camera = np.eye(4), np.array([[90, 0, 50, 0], [0, 90, 40, 0], [0, 0, 1, 0.0]])
    table = rng.random((channels, 4, 3))
    sighted = rows(rng, n, channels) * (rng.random((n, channels, 1)) < 0.7), rows(rng, n)
    sized = rng.uniform(0.1, 0.9, channels), rng.random((n, 3)), rng.permutation(n)[:3]
    about = *sighted, *sized, 0.99, rng.random(3)
    evidence, speaking = sightings.described(*about), rng.random((n, channels)) < 0.8
    return {
        "corrected": (rows(rng, n), rng.normal(size=(2, 4))),
        "described": about,
        "scored": (rng.normal(size=(channels, 3, 2, 7)), *evidence, speaking),
        "softmax": (logits,),
        "blend": (*logits, rng.random(labels) * (rng.random(labels) < 0.8)),
        "tally": (*known, labels),
        "support": (said, shares > 0.4, np.float32(roots), *known, mass, np.r_[10.0, 25, 140], 0.3),
        "weigh": (rng.random(2 * channels + 3), said, said**2, shares, jointly, logits[0, 0]),
        "newton": (*fitted, np.eye(channels), rng.random(channels)),
        "margin": (table, rng.random(channels), *(rng.random((2, channels)) < 0.6), 0.04, 100),
        "overlaps": (rows(rng, n)[:, boxes.BOX], rows(rng, m)[:, boxes.BOX]),
        "affinities": (rows(rng, n), rows(rng, m), 0.5, 1.0),
        "continuity": (rows(rng, n), rows(rng, m), 3 * rng.random((m, 2)), 0.5, 0.15),
        "project": (rows(rng, n)[:, boxes.SOLID], *camera, np.r_[100.0, 80, 100, 80], 0.1),
        "fuse": (rows(rng, n, channels), rng.random((channels, 2, 4)), 0.5),
    }


NAMES = sorted(kernels.DEFINITIONS.keys() - {"decode"})


@pytest.mark.parametrize("name", NAMES)
def test_a_kernel_matches_its_definition_and_changes_no_argument(name):
    for seed in range(60):
        given, kept = (arguments(np.random.default_rng(seed))[name] for _ in range(2))
        found, defined = getattr(kernels.BUILT, name)(*given), kernels.DEFINITIONS[name](*given)
        pairs = zip(found, defined, strict=True) if isinstance(found, tuple) else [(found, defined)]
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours, theirs, atol=2e-4, rtol=1e-4, strict=True)
        assert all(map(np.array_equal, given, kept))


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"softmax"}))
def test_a_kernel_reads_nothing_beyond_an_array_that_is_too_short(name):
    given = list(arguments(np.random.default_rng(3))[name])
    given[1] = given[1][..., :-1]
    with pytest.raises(ValueError, match="do not fit"):
        getattr(kernels.BUILT, name)(*given)
