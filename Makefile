# Options:  LINK=file.toml   a link other than the paper's
#           URI=ip:ADDRESS   a real board, for `make loopback`
#           STRATEGY=name    Vivado's implementation strategy, for `make bitstream`
#           RTL=vitis        the Verilog that Vitis writes, for `make sim`
#           CAPTURE=file     for `make play`, with the options of `dmf receive` in ARGS
#           MODULE=name      one module of the RTL, for `make timing`
#           SEED=number      another draw, for `make faults`

PYTHON ?= python3
BUILD ?= build
RTL ?= dpi
export LINK URI RTL CAPTURE MODULE SEED
# Verilator's makefile has a LINK of its own, so options must not override those of the makes that tools run.
MAKEOVERRIDES =
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)

VENV := .venv/.ready
TOOLS := .tools/.ready
COMPILED := .venv/.compiled
MODELS := $(BUILD)/models
DMF := .venv/bin/dmf
PY := .venv/bin/python
WITH_LINK := $(if $(LINK),--link "$$LINK")
sources = $(shell find $(1) -type f -not -path '*/__pycache__/*')

.PHONY: all setup train hls sim loopback report bench results lint test synth timing play faults coverage bitstream sdcard installs clean FORCE
.DELETE_ON_ERROR:

all: train hls loopback report
setup: $(VENV) $(TOOLS) $(COMPILED)
train: $(MODELS)/.ready
hls: $(BUILD)/hls/.ready
report: $(BUILD)/report.html

$(VENV): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PY) -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

$(TOOLS): scripts/install_tools.py | $(VENV)
	rm -rf .tools
	$(PY) $< .tools
	@touch $@

# Numba's cache misses a change to a constant or a function in another file.
# An editable install has no bytecode, which the command's start needs.
$(COMPILED): $(call sources,model/dmf) | $(VENV)
	@find model -name '*.nb[ic]' -delete
	@$(PY) -m compileall -q model hls host
	@touch $@

# A copy of the link file that changes only with its contents, so that another link rebuilds what it must.
$(BUILD)/link.toml: FORCE
	@mkdir -p $(@D)
	@cmp -s "$${LINK:-/dev/null}" $@ || cp "$${LINK:-/dev/null}" $@

$(MODELS)/.ready: $(VENV) $(BUILD)/link.toml $(call sources,$(addprefix model/dmf/,dsp link network learn golden)) \
		model/dmf/receive/sync.py | $(COMPILED)
	$(DMF) train $(WITH_LINK) --out $(MODELS)
	@touch $@

# Which Vitis is on PATH, if any. When that changes, the kernels are built and the models are left alone.
$(BUILD)/vitis.path: FORCE
	@mkdir -p $(@D)
	@found=$$(command -v vitis-run); echo "$$found" | cmp -s - $@ || echo "$$found" > $@

$(BUILD)/hls/.ready: $(MODELS)/.ready $(BUILD)/vitis.path $(call sources,hls)
	$(DMF) hls --models $(MODELS) --out $(@D)
	@touch $@

$(BUILD)/report.html: $(MODELS)/.ready $(call sources,model/dmf) | $(COMPILED)
	$(DMF) report --models $(MODELS) --out $@

loopback: setup train
	$(DMF) loopback $(WITH_LINK) --model $(MODELS)/dmf.safetensors $(if $(URI),--uri "$$URI",--virtual)

sim: setup hls
	DMF_BUILD=$(BUILD) $(PY) -m pytest sim

bench: setup
	$(PY) -m benchmarks.speed

results: setup
	$(PY) -m benchmarks.results --out $(BUILD)/results

synth bitstream sdcard: setup hls
	$(PY) -m firmware.$@ --build $(BUILD)

timing: setup
	$(PY) -m firmware.timing --build $(BUILD) $(if $(MODULE),--module "$$MODULE")

play: setup
	$(PY) -m sim.core.play "$$CAPTURE" $(ARGS)

faults: setup
	$(PY) -m sim.faults $(if $(SEED),--seed "$$SEED")

coverage: setup
	$(PY) -m sim.coverage

installs:
	PYTHON=$(PYTHON) scripts/check_installs.sh

lint: $(VENV)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

test: setup lint
	env -u DMF_TEST_URI $(PY) -m pytest -n 2 --dist loadfile tests sim

clean:
	rm -rf build
