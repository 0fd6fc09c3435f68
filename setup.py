"""Puts the program into the wheel. All else is in pyproject.toml."""

import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.bdist_wheel import bdist_wheel

ROOT = Path(__file__).resolve().parent
# An image's build may copy only python/, pyproject.toml and this file.
IS_WHOLE_CHECKOUT = (ROOT / "tools/staging.py").exists()


class WheelWithProgram(bdist_wheel):
    """An editable install does not come here, and so compiles nothing."""

    def run(self) -> None:
        sys.path.insert(0, str(ROOT / "tools"))
        import staging

        (ROOT / "build").mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as name:
            prefix = Path(name)
            if obstacle := staging.build_program():
                staging.stage_forwarder(prefix, obstacle)
            else:
                staging.stage_program(prefix)
                if staging.IS_PORTABLE:
                    self.plat_name = staging.carry_libraries(prefix)
                # The copy in python/ is that of whichever build came last.
                self.run_command("build")
                package = Path(self.get_finalized_command("build").build_lib, "shunter")
                shutil.copy(staging.BUILD / "libshunter-reduce.so", package)
            self.distribution.data_files = [
                (str(file.parent.relative_to(prefix)), [str(file.relative_to(ROOT))])
                for file in sorted(prefix.rglob("*"))
                if file.is_file()
            ]
            super().run()


# The wheel suits any Python 3, but only its program's platform.
setup(
    cmdclass={"bdist_wheel": WheelWithProgram} if IS_WHOLE_CHECKOUT else {},
    options={"bdist_wheel": {"plat_name": sysconfig.get_platform()}},
)
