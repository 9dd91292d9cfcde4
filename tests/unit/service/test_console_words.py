import re

from toollatch import Reason
from toollatch_sidecar.console import console_files


def test_the_console_has_words_for_every_reason():
    _, source = console_files()["/console/lib/words.js"]
    assert set(re.findall(r"REASON_(\w+):", source.decode())) == {one.name for one in Reason}
