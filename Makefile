PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# A sourced ROS 2 brings its own rclpy and tf2_msgs; the wheels must never lie beside them.
ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
PACKAGE := .
else
PACKAGE := .[ros]
export AMENT_PREFIX_PATH := $(abspath $(VENV))
endif

.PHONY: demo test install settings

demo: $(VENV)/.package
	$(BIN)/magloc demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

install: $(VENV)/.package $(VENV)/.tools $(VENV)/.tf2_msgs

settings: $(VENV)/.package
	$(BIN)/python tools/describe_settings.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)

$(VENV)/.package: setup.py package.xml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '$(PACKAGE)'
	touch $@

$(VENV)/.tools: setup.py | $(VENV)/.package
	$(BIN)/pip install --quiet --editable '.[cluster,dev,test,train]' torch==2.13.0
	touch $@

$(VENV)/.tf2_msgs: | $(VENV)/.package
	tools/tf2_msgs/install $(VENV)
	touch $@
