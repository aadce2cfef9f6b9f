"""What pyproject.toml cannot say: where the code lies, and that a build leaves nothing behind.

In a clone, the two packages lie in the folder above. A source archive has its own copy of them.
"""

import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.sdist import sdist

FOLDER_BY_PACKAGE = {"p13env": "p13env", "p13agents": "agents"}
FOLDER_ABOVE = "../"


class SourceArchive(sdist):
    """Builds a source archive that holds the code of the folder above too."""

    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        """Copy the files into `base_dir`, which setuptools does only for those of this folder."""
        paths = [Path(name) for name in files]
        paths_above = [path for path in paths if path.is_relative_to(FOLDER_ABOVE)]
        for path in paths_above:
            target = Path(base_dir, path.relative_to(FOLDER_ABOVE))
            target.parent.mkdir(parents=True, exist_ok=True)
            self.copy_file(str(path), str(target))

        # The absolute paths are those of the scratch folder.
        paths_here = [path for path in paths if path not in paths_above and not path.is_absolute()]
        super().make_release_tree(base_dir, [str(path) for path in paths_here])


is_source_archive = Path("PKG-INFO").exists()
prefix = "" if is_source_archive else FOLDER_ABOVE

# setuptools would otherwise reuse `build/`, and ship all that an earlier release left there.
with tempfile.TemporaryDirectory() as scratch:
    setup(
        package_dir={package: prefix + folder for package, folder in FOLDER_BY_PACKAGE.items()},
        cmdclass={"sdist": SourceArchive},
        options={"build": {"build_base": scratch}, "egg_info": {"egg_base": scratch}},
    )
