"""The corpora, controls and profiles that ship with the plugin."""

from pathlib import Path

from pytest_okn.core.errors import InputError
from pytest_okn.core.errors import suggest

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries them inside the package; a checkout has them beside it.
BUNDLE = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
DEFAULT_PROFILE = "embedded"


def find_profile(name: str, project: Path) -> Path:
    """A path, or a name under the project's ``profiles/`` or the bundled one."""
    folders = (project / "profiles", BUNDLE / "profiles")
    named = (folder / f"{name.removesuffix('.toml')}.toml" for folder in folders)
    if path := next(filter(Path.is_file, (Path(name), project / name, *named)), None):
        return path.resolve()
    known = {path.stem for folder in folders for path in folder.glob("*.toml")}
    raise InputError(f"no profile {name!r}, as a file or under profiles/. {suggest(name, known)}")
