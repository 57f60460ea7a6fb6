from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "magloc_ros"
MANIFEST = ElementTree.parse("package.xml")
# The only platforms for which the community builds ROS 2 wheels.
HAS_WHEELS = "sys_platform == 'linux' and platform_machine == 'x86_64' and python_version < '3.15'"

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["bridge/page/*", "models/*", "py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.xml")),
        (f"share/{NAME}/config", glob("config/*")),
        # ROS looks for executables here, and a wheel can put console scripts only in bin.
        (f"lib/{NAME}", glob("libexec/*")),
    ],
    entry_points={
        "console_scripts": [
            "magloc = magloc_ros.cli.main:main",
            "magloc-node = magloc_ros.nodes.__main__:main",
        ]
    },
    install_requires=[
        "aiohttp>=3.9",
        "EMD-signal>=1.6",
        "joblib>=1.3",
        "matplotlib>=3.6",
        "numba>=0.58",
        "numpy>=1.26",
        "onnxruntime>=1.17",
        "pillow>=10",
        "psutil>=5.9",
        "PyWavelets>=1.4",
        "pyyaml>=6",
        "rosbags>=0.11",
        "scipy>=1.11",
        "segno>=1.5",
        "threadpoolctl>=3.1",
        "tqdm>=4.66",
    ],
    python_requires=">=3.11",
    extras_require={
        "ros": [
            f"ros-jazzy-rclpy[fastrtps]==7.1.6; {HAS_WHEELS}",
            f"ros-jazzy-common-interfaces==5.3.6; {HAS_WHEELS}",
        ],
        "train": ["torch>=2.5", "onnx>=1.16"],
        "cluster": ["dask[distributed]>=2024.1"],
        "dev": ["mypy", "ruff", "setuptools>=70.1", "types-PyYAML", "types-tqdm"],
        # colcon picks pytest by this extra, and launch_testing's plugin fails on pytest 9.
        "test": ["hypothesis>=6.100", "playwright>=1.40", "pytest>=8,<9"],
    },
)
