import numpy as np
import pytest
from joblib import parallel_config

from magloc_ros.errors import MaglocError
from magloc_ros.training.swarm import ITERATIONS, PARTICLES, Checkpoint, minimise

LOWEST, FIRST = np.array([0.7, 0.2, 0.55]), np.zeros(3)


def bowl(position):
    return float(np.sum((position - LOWEST) ** 2))


def best(history):
    return min(history, key=lambda trial: trial.fitness)


@pytest.mark.parametrize("seed", range(3))
def test_the_swarm_finds_a_known_minimum(seed):
    history = minimise(bowl, FIRST, enough=0.0, seed=seed)
    assert len(history) == ITERATIONS * PARTICLES
    np.testing.assert_allclose(best(history).position, LOWEST, atol=0.06)


def test_it_stops_once_the_fitness_is_good_enough():
    history = minimise(bowl, FIRST, enough=0.03)
    assert best(history).fitness < 0.03 <= best(history[:-PARTICLES]).fitness


def test_a_trial_that_diverges_is_never_the_best():
    history = minimise(lambda at: np.nan if at[0] < 0.5 else bowl(at), FIRST, enough=0.0)
    assert best(history).fitness < 0.02


def test_it_resumes_without_repeating_a_trial(tmp_path):
    path, tried = tmp_path / "checkpoint.json", []

    def counted(position):
        tried.append(tuple(position))
        if len(tried) == 16:
            raise KeyboardInterrupt
        return bowl(position)

    with pytest.raises(KeyboardInterrupt):
        minimise(counted, FIRST, 0.0, checkpoint=Checkpoint(path, "bowl"))
    assert not Checkpoint(path, "another survey").known
    resumed = minimise(counted, FIRST, 0.0, checkpoint=Checkpoint(path, "bowl"))
    assert resumed == minimise(bowl, FIRST, 0.0)
    assert len(tried) == len(set(tried)) + 1  # the one that was interrupted


def test_another_file_is_not_taken_for_a_checkpoint(tmp_path):
    (path := tmp_path / "notes.json").write_text("[1, 2]")
    with pytest.raises(MaglocError, match="is not a search's checkpoint"):
        Checkpoint(path)


def test_the_result_does_not_depend_on_the_workers():
    with parallel_config("threading", n_jobs=3):
        shared = minimise(bowl, FIRST, 0.0)
    assert shared == minimise(bowl, FIRST, 0.0)
