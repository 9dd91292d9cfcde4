"""Prints the lowest version of each run-time dependency, as requirements for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
for requirement in [*project["dependencies"], *project["optional-dependencies"]["redis"]]:
    print(requirement.replace(">=", "=="))
