"""The first paper's LSTM-GRU network. Its recipe sets it apart."""

from magloc_ros.locators.matcher import Matcher

create = Matcher
