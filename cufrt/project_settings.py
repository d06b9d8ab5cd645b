"""Settings from `[tool.cufrt]` in the nearest `pyproject.toml` that has that table."""

from dataclasses import dataclass, field, fields
from pathlib import Path

from cufrt.errors import CufrtError


@dataclass
class ProjectSettings:
    device: str | None = None
    policy: str | None = None
    target: str | None = None
    baseline: str | None = None
    suppress: list[str] = field(default_factory=list)


def _read_settings(path: Path) -> ProjectSettings | None:
    # Imported on use: every compilation looks for settings, and most have no pyproject.toml.
    import tomllib

    table = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {}).get("cufrt")
    if table is None:
        return None
    import msgspec

    settings = msgspec.convert(table, ProjectSettings)
    if unknown := table.keys() - {setting.name for setting in fields(settings)}:
        raise ValueError(f"unknown field `{min(unknown)}`")
    return settings


def load_project_settings() -> ProjectSettings:
    for directory in (Path.cwd(), *Path.cwd().parents):
        path = directory / "pyproject.toml"
        try:
            settings = _read_settings(path) if path.is_file() else None
        except (OSError, ValueError) as error:
            raise CufrtError(f"{path}: {error}") from None
        if settings is None:
            continue
        if settings.baseline:
            settings.baseline = str(directory / settings.baseline)
        if settings.policy and ".py:" in settings.policy:
            settings.policy = str(directory / settings.policy)
        return settings
    return ProjectSettings()
