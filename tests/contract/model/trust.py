"""Which values a conversation vouches for. Its sets hold the words themselves."""

import re

from tests.contract.model.expressions import ERROR, evaluate, meaning_of
from tests.contract.model.history import Run
from tests.contract.model.values import as_text, number

OPENING, CLOSING = "\"'([{<", "\"')]}>.,;:!?"
HOST = r"(?:[a-z0-9-]+\.)+[a-z]+"


def words_in(value):
    """Of a text, a number or a list of those. `null` has none."""
    if type(value) is list:
        return [word for item in value for word in words_in(item)]
    return [] if value is None else [value if type(value) is str else as_text(number(value))]


def normal(word):
    """One form for all the ways to write an address or a link."""
    if re.fullmatch(rf"[\w.]+@{HOST}", word, re.IGNORECASE):
        return word.lower()
    if link := re.fullmatch(rf"(?:https?://)?({HOST})(/\S*)?", word, re.IGNORECASE):
        return link[1].lower() + (link[2] or "").removesuffix("/")
    return word


def parts_of(text):
    """The whole, each phrase in quotes, and each word: as it is, split, and trimmed."""
    words = text.split()
    words += [part for word in words for part in re.split(r"(?<!\d)[,;]|[,;](?!\d)", word)]
    words += [word.lstrip(OPENING).rstrip(CLOSING) for word in words]
    return {text, text.strip(), *re.findall(r'"([^"]*)"', text), *words} - {""}


def vouched_by(value):
    return {normal(part) for text in words_in(value) for part in parts_of(text)}


def rule_of(entry, trust):
    """What a `trust` is known by."""
    return entry.name, trust.name, meaning_of(trust.value), meaning_of(entry.arguments_from)


def add(call, entry, scope):
    """Says whether there is a warning."""
    added = {rule_of(entry, one): evaluate(one.value, scope, vouched_by) for one in entry.trust}
    call.words = call.words | {rule: words for rule, words in added.items() if words is not ERROR}
    return ERROR in added.values()


def is_trusted(judge, name, value):
    return all(has_word(judge, name, normal(word)) for word in words_in(value))


def has_word(judge, name, word):
    in_force = {rule_of(entry, one) for entry in judge.rules.tools for one in entry.trust}
    cases = {
        "reset" if Run(call, rule[0]).reset else "in force" if rule in in_force else "gone"
        for call in judge.chat.calls
        for rule, words in call.words.items()
        if rule[1] == name and word in words
    }
    judge.seen.update(f"word of a trust that is {case}" for case in cases)
    return "in force" in cases
