"""The scenarios in the manual and in the recipes pass, and their rules draw no warning."""

import re

import pytest
from click.testing import CliRunner

from tests.system.docs.pages import PAGES, ROOT
from toollatch_sidecar.cli.group import group


def scenarios_in_the_manual():
    for page in PAGES:
        for section in page.read_text("utf-8").split("\n## "):
            for block in re.findall(r"^```yaml\n(.*?)^```", section, re.S | re.M):
                if re.search("^tools:", block, re.M) and "\nscenarios:" in block:
                    yield pytest.param(block, id=f"{page.stem}: {section.splitlines()[0]}")


def assert_passes(path):
    result = CliRunner().invoke(group, ["test", str(path)])
    assert (result.exit_code, result.stderr) == (0, ""), result.output


@pytest.mark.parametrize("text", list(scenarios_in_the_manual()))
def test_the_manual(text, tmp_path):
    (tmp_path / "example.yaml").write_text(text, "utf-8")
    assert_passes(tmp_path / "example.yaml")


@pytest.mark.parametrize("recipe", ["shop", "coding", "payments", "assistant", "bank"])
def test_the_recipes(recipe):
    assert_passes(ROOT / "examples" / recipe)


def test_each_stated_clause_of_the_shop_has_a_scenario():
    scenarios = (ROOT / "examples/shop/scenarios.yaml").read_text("utf-8")
    named = ", ".join(re.findall(r'name: "([\d, ]+)\.', scenarios))
    assert set(map(int, named.split(","))) == set(range(1, 24)) - {5}
