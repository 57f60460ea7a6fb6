"""The baseline of one LSTM layer. Its recipe sets it apart."""

from magloc_ros.locators.matcher import Matcher

create = Matcher
