"""What stands in for a container image: a folder of programs, and the variables that it sets.

The large ones install themselves into rayfleet's cache at first use. Each sees the tests' own
packages, Ray among them.
"""

import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from rayfleet.sandbox.programs.cache import fill_once
from rayfleet.sandbox.programs.conda import conda_tool
from rayfleet.sources.cache import cache_folder

_PYTHON = "{}.{}".format(*sys.version_info)
_SPARK = ("pyspark==3.5.7", "py4j==0.10.9.7", "raydp==1.6.5")
_RLLIB = (
    *("gymnasium==1.2.2", "farama-notifications", "cloudpickle"),
    *("dm_tree", "absl-py", "lz4", "ormsgpack", "scipy"),
)
# HDFS's servers, of the release whose client PySpark holds.
_HADOOP_SERVERS = "org.apache.hadoop:hadoop-client-minicluster:3.3.4"


@dataclass(frozen=True)
class Image:
    python: Path = Path(sys.executable)
    env: dict = field(default_factory=dict)
    working_folder: Path | None = None

    @property
    def prefix(self):
        return self.python.parents[1]

    @property
    def packages(self):
        return self.prefix / "lib" / f"python{_PYTHON}" / "site-packages"


def torch_image():
    """From conda-forge, since PyPI's build brings several GB of CUDA."""
    tool = conda_tool() or pytest.skip("PyTorch is installed with micromamba, mamba or conda")

    def create(image):
        channel = ["--override-channels", "--channel", "conda-forge"]
        wanted = [f"python={_PYTHON}", "pytorch=2.*=cpu_generic*"]
        _run(tool, "create", "--yes", "--quiet", "--prefix", image.prefix, *channel, *wanted)

    return _installed("torch", create)


def rllib_image():
    """PyTorch's, with the packages of `ray[rllib]` in a folder beside it."""
    image, folder = torch_image(), cache_folder() / "images" / f"rllib-py{_PYTHON}"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    fill_once(folder, lambda: _run(*pip, "--upgrade", "--target", folder, *_RLLIB))
    return Image(image.python, {"PYTHONPATH": str(folder)})


def spark_image():
    if not (shutil.which("java") and shutil.which("mvn")):
        pytest.skip("Spark and HDFS need Java 17 and Maven on PATH")

    def create(image):
        _run(sys.executable, "-m", "venv", "--without-pip", image.prefix)
        pip = [sys.executable, "-m", "pip", "--python", image.python]
        _run(*pip, "install", "--quiet", "--no-deps", "--no-compile", *_SPARK)
        into = f"-DoutputDirectory={image.prefix / 'hadoop'}"
        _run("mvn", "--batch-mode", "dependency:copy", f"-Dartifact={_HADOOP_SERVERS}", into)

    java_home = Path(shutil.which("java")).resolve().parents[1]
    return Image(_installed("spark", create).python, {"JAVA_HOME": str(java_home)})


def _installed(name, create):
    image = Image(cache_folder() / "images" / f"{name}-py{_PYTHON}" / "bin" / "python")

    def fill():
        shutil.rmtree(image.prefix, ignore_errors=True)
        create(image)

    fill_once(image.prefix, fill)
    (image.packages / "tests.pth").write_text(sysconfig.get_path("purelib"))
    return image


def _run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, f"{command}: {(result.stdout + result.stderr)[-3000:]}"
