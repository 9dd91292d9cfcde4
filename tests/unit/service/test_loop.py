"""A sidecar whose event loop has died must end, so that it can be restarted."""

import asyncio
import sys

import pytest
import uvloop

from toollatch_sidecar.service.loop import PausableLoop


@pytest.mark.parametrize("where", ["a callback", "a pause"])
def test_an_error_that_ends_the_loops_thread_reaches_the_main_thread(where):
    async def main():
        if where == "a pause":
            loop.pause_for(sys.exit, print)
        else:
            asyncio.get_running_loop().call_soon(sys.exit)
        await asyncio.Event().wait()

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        loop = PausableLoop(runner.get_loop())
        with pytest.raises(SystemExit):
            loop.run(main())
