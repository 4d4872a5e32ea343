from glob import glob
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path

from setuptools import Extension, find_packages, setup

NAME = "mpdf_ros"
SHARE = f"share/{NAME}"
NODES = ("agent", "arbiter", "brake", "simulator", "team_demo", "team_member")
PYBIND11 = find_spec("pybind11")
KERNELS = Extension(
    f"{NAME}.kernels._built",
    [f"{NAME}/kernels/module.cpp"],
    depends=glob(f"{NAME}/kernels/*.hpp"),
    include_dirs=[str(Path(PYBIND11.origin).with_name("include"))] if PYBIND11 else [],
    define_macros=[("SOURCES_DIGEST", run_path(f"{NAME}/kernels/sources.py")["digest"]())],
    # Unfused arithmetic rounds alike on a laptop and on a Jetson.
    extra_compile_args=[
        *("-std=c++17", "-O3", "-g0", "-fvisibility=hidden"),
        *("-ffp-contract=off", "-fno-trapping-math"),
    ],
    optional=True,  # with no compiler or headers the same functions run in numpy
)

setup(
    name=NAME,
    version="0.1.0",
    description="Settles disagreements between a robot's sensors, by a deadline.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: ["py.typed", "models/*"],
        "": ["*.html", "*.js", "*.css", "*.yaml", "*.?pp"],
    },
    ext_modules=[KERNELS],
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/launch", glob("launch/*.xml")),
        (f"{SHARE}/config", glob("config/*.yaml") + glob("config/*.rviz")),
    ],
    install_requires=[
        "cbor2>=5.4",
        "cryptography>=3.4",
        "lz4>=3.1",
        "numpy>=1.21",
        # A Jetson has NVIDIA's onnxruntime-gpu, which the CPU build would overwrite.
        "onnxruntime>=1.16; 'tegra' not in platform_release",
        "pillow>=9.1",
        "pybind11>=2.12",  # for colcon, which builds the kernels again and fetches nothing
        "pydantic>=2.7,<3",
        "pynacl>=1.5",
        "rich>=13",
        "rosbags>=0.11",
        "ruamel.yaml>=0.17",
        "safetensors>=0.4",
        "scipy>=1.8",
        "typer>=0.12",
        "zstandard>=0.18",
    ],
    extras_require={
        "tools": ["jinja2>=3", "optuna>=4", "plotly>=5.20"],
        "train": ["torch>=2.2", "onnx>=1.15", "tensorboardX>=2.6"],
    },
    entry_points={
        "console_scripts": [
            "mpdf = mpdf_ros.cli:main",
            *(f"{node} = mpdf_ros.nodes.main:{node}" for node in NODES),
        ]
    },
)
