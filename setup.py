"""Has CMake build the package's library. pyproject.toml describes the rest.

CMAKE_ARGS passes options, as in CMAKE_ARGS=-DISOMEM_REQUIRE_UCX=ON pip install .
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
LIBRARY = "libisomem.so.0"


class BuildLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return str(Path(*fullname.split(".")).with_name(LIBRARY))

    def build_extension(self, ext: Extension) -> None:
        folder = self.build_temp
        options = ["-DISOMEM_PYTHON=ON", *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        self.spawn(["cmake", "-S", str(ROOT), "-B", folder, *options])
        self.spawn(["cmake", "--build", folder, "--target", "isomem_python", "--parallel", jobs])
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(folder, "python", LIBRARY), target)


setup(
    version=re.findall(r"isomem VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())[0],
    ext_modules=[Extension("isomem.libisomem", sources=[])],
    cmdclass={"build_ext": BuildLibrary},
    setup_requires=[] if shutil.which("cmake") else ["cmake>=3.21"],
    options={"build": {"build_base": "build-pip"}},
)
