"""The second paper's LSTMs, one a scale, fused by attention. Its recipe sets it apart."""

from magloc_ros.locators.matcher import Matcher

create = Matcher
