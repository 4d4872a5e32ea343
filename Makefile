# make demo                    simulate a robot, replay its bag and show the result
# make test                    run every test; ARGS="..." goes to pytest
# make lint                    ruff, clang-format, mypy and the direction of imports
# make benchmark NAME=live     figures beside their targets; see benchmarks/
# make test-humble, test-numpy2    the runtime tests on Python 3.10 with numpy 1.21, 3.12 with numpy 2

PYTHON ?= python3
ARGS ?= -n 2
INSTALL = -m pip install --quiet --disable-pip-version-check --no-compile
BUILD_MESSAGES = -m support.ros.interfaces mpdf_msgs vision_msgs nav2_msgs tf2_msgs yolo_msgs \
  autoware_perception_msgs >/dev/null
PACKAGING = setup.py pyproject.toml $(wildcard requirements/*.txt mpdf_ros/kernels/*.?pp)
BENCHMARKS = $(basename $(notdir $(shell grep -l __main__ benchmarks/*.py)))
# Each command that the tests need, and the Debian or Ubuntu package that has it.
TOOLS = cmake:cmake g++:g++ git:git spin:spin chromium:chromium

# The environments bring their own ROS, or none, so a sourced one must stay out.
unexport PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH RMW_IMPLEMENTATION
unexport LD_LIBRARY_PATH ROS_DISTRO _ROS_WHEELS_BOOTSTRAP_COMPLETE
# pip compiles nothing here, so Python must be free to keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test lint benchmark test-humble test-numpy2 tools missing-packages

demo: .venv-demo/ready
	.venv-demo/bin/mpdf demo --out out/demo

test: tools
	@$(MAKE) --no-print-directory .venv/ready
	PYTHONPATH=test .venv/bin/python $(BUILD_MESSAGES)
	OMP_NUM_THREADS=1 .venv/bin/python -m pytest $(ARGS)

lint: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/clang-format --dry-run --Werror mpdf_ros/kernels/*.?pp
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark:
	$(if $(filter $(NAME),$(BENCHMARKS)),,$(error choose NAME= from: $(BENCHMARKS)))
	@$(MAKE) --no-print-directory .venv/benchmarks-ready
	PYTHONPATH=test .venv/bin/python -m benchmarks.$(NAME)

test-humble test-numpy2: test-%: tools .venv-%/ready
	PYTHONPATH=test .venv-$*/bin/python $(BUILD_MESSAGES)
	OMP_NUM_THREADS=1 .venv-$*/bin/python -m pytest -m "not training" $(ARGS)

tools:
	@missing="$$($(MAKE) -s --no-print-directory missing-packages)"; test -z "$$missing" || { \
	  echo "The tests need system tools that are missing. Run: sudo apt-get install" $$missing >&2; \
	  exit 2; }

missing-packages:
	@for tool in $(TOOLS); do command -v $${tool%:*} >/dev/null || echo $${tool#*:}; done
	@$(PYTHON) -c "import ensurepip" 2>/dev/null || echo python3-venv
	@test -f "$$($(PYTHON) -c "import sysconfig; print(sysconfig.get_path('include'))")/Python.h" \
	  || echo python3-dev

.venv-demo/ready: $(PACKAGING)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) -c requirements/pins.txt -e ".[tools]"
	@touch $@

.venv/benchmarks-ready: .venv/ready
	$(@D)/bin/python $(INSTALL) -c requirements/pins.txt -r requirements/benchmarks.txt
	@touch $@

.venv/ready: WITH = -c requirements/pins.txt -r requirements/dev.txt -e ".[tools,train]"
.venv-humble/ready: PYTHON = python3.10
.venv-humble/ready: WITH = -r requirements/test.txt -e ".[tools]" "numpy==1.21.*" "scipy==1.8.*"
.venv-numpy2/ready: PYTHON = python3.12
.venv-numpy2/ready: WITH = -c requirements/pins.txt -r requirements/test.txt -e ".[tools]"

# The ROS wheels' CMake files name include folders of the machine that built them; sed drops those.
.venv/ready .venv-humble/ready .venv-numpy2/ready: $(PACKAGING)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) $(WITH)
	sed -i 's#"/opt/python/[^"]*"#""#' $(@D)/share/*/cmake/*generator_pyExport.cmake
	@touch $@
