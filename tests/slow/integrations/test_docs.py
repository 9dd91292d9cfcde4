"""The manual's fragments for each framework run, given a model, tools and a client."""

import ast
import re
from pathlib import Path

import pytest
from agents import function_tool

from tests.slow.integrations.loops import agents_loop, langchain_loop, pydantic_loop
from tests.slow.integrations.shop import Script, call
from toollatch.integrations.adapter import resolved

PAGE = Path(__file__).parents[3] / "docs/reference/frameworks.md"
SECTIONS = {
    "Pydantic AI": (pydantic_loop.scripted, lambda function: function),
    "LangChain and LangGraph": (lambda s: langchain_loop.ScriptedModel(script=s), lambda f: f),
    "OpenAI Agents SDK": (agents_loop.scripted, function_tool),
}


@pytest.mark.parametrize("title", SECTIONS)
async def test_a_section_pays_and_refunds(title, latch, shop):
    section = PAGE.read_text("utf-8").split(f"\n## {title}\n")[1].split("\n##")[0]
    program = "\n".join(re.findall(r"^```py\n(.*?)^```", section, re.S | re.M))
    script = Script(call("sign_in"), call("pay", invoice=7), [], call("refund", invoice=7))
    model, tool = SECTIONS[title]
    given = {"client": latch, "model": model(script), "tools": list(map(tool, shop.tools))}
    given["ask"] = lambda call: True
    await resolved(eval(compile(program, PAGE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), given))
    assert shop.effects == ["sign_in", "pay 7", "refund 7"]
