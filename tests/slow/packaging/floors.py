"""Prints the lowest version of each run-time dependency, as requirements for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["redis"], *extras["postgres"]]:
    print(requirement.partition(";")[0].replace(">=", "=="))
