"""Helpers for tests on simulated walks."""

import numpy as np

from magloc_ros.localizer import Localizer
from magloc_ros.samples import Start


def estimates(localizer, samples, kind):
    found = (each for sample in samples for each in localizer.update(sample))
    return [each for each in found if type(each) is kind]


def truth_at(truth, stamps):
    """Position as complex numbers, and yaw."""
    position = np.interp(stamps, truth[:, 0], truth[:, 1] + 1j * truth[:, 2])
    return position, np.interp(stamps, truth[:, 0], np.unwrap(truth[:, 3]))


def errors(poses, truth):
    position, _ = truth_at(truth, [pose.stamp for pose in poses])
    return abs(np.array([complex(pose.x, pose.y) for pose in poses]) - position)


def tracked(site, recording, truth, settings=None):
    return list(Localizer(site, settings).track(recording, Start(*truth[0, 1:3])))
