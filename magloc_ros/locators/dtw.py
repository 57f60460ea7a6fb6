"""The baseline of dynamic time warping. Its recipe sets it apart."""

from magloc_ros.locators.matcher import Matcher

create = Matcher
