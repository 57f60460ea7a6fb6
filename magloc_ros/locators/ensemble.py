"""The third paper's three classifiers and their vote. Its recipe sets it apart."""

from magloc_ros.locators.matcher import Matcher

create = Matcher
