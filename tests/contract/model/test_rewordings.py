"""`define` and a group in shadow mode change no answer, in random histories of every theme."""

from collections import Counter

from tests.contract.model.driver import play_seeds
from tests.contract.model.rewordings import Defining, Watched
from toollatch.core.kinds import Reason


def test_a_definition_is_the_same_as_its_expression_written_out():
    """In verdicts, in hiding, and in what a limit, a `trust` or an `argumentsFrom` is known by."""
    play_seeds(Defining, 1200)


def test_a_group_in_shadow_mode_changes_no_verdict_listing_kept_value_or_outcome():
    reported = Counter()
    play_seeds(lambda retain: Watched(retain, reported), 1200)
    assert {Reason.CONDITION_FAILED, Reason.LIMIT_REACHED, Reason.BLOCKED} <= set(reported)
