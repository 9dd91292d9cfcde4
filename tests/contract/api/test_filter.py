from types import MappingProxyType, SimpleNamespace

import pytest

from toollatch import Call, InvalidArgument, Latch


def function_named(name):
    def tool():
        pass

    tool.__name__ = name
    return tool


SHAPES = {
    "string": lambda name: name,
    "CMND or Anthropic": lambda name: {"name": name, "description": "x"},
    "OpenAI chat": lambda name: {"type": "function", "function": {"name": name}},
    "OpenAI custom": lambda name: {"type": "custom", "custom": {"name": name}},
    "OpenAI responses": lambda name: {"type": "function", "name": name},
    "built in": lambda name: {"type": name},
    "mapping": lambda name: MappingProxyType({"function": MappingProxyType({"name": name})}),
    "object": lambda name: SimpleNamespace(name=name),
    "nested object": lambda name: SimpleNamespace(function=SimpleNamespace(name=name)),
    "function": function_named,
}


@pytest.fixture
def embedded(tools):
    with Latch(tools, state="memory") as latch:
        yield latch.conversation("chat")


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_callers_own_objects_come_back_in_their_order(embedded, shape):
    pay, receipt, other, find = map(shape, ["pay", "receipt", "other", "find"])
    first, second = embedded.filter(iter([pay, receipt, other, find]))
    assert first is pay
    assert second is find


@pytest.mark.parametrize(
    "given", ["pay", {"name": "pay"}, [{}], [{"type": "function"}], [{"name": 1}], [None]]
)
def test_what_is_not_a_list_of_named_tools_is_an_error(embedded, given):
    with pytest.raises(InvalidArgument):
        embedded.filter(given)


def test_unlisted_tools_pass_only_where_they_are_allowed(latch, toolset, tools, chat):
    names = ["other", "receipt", "pay", "sign_in"]
    chat.record(Call("pay"))
    assert chat.filter(names) == ["sign_in"]
    latch.register({"tools": tools, "unlisted": "allow"}, toolset)
    assert chat.filter(names) == ["other", "sign_in"]
