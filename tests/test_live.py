"""Announcements reach the owner's sockets, from any thread, and the last is never lost."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from channels.layers import get_channel_layer

from sessions_app.services import live

ALICE, BOB = 101, 102


@asynccontextmanager
async def socket_of(owner_id):
    layer = get_channel_layer()
    channel = await layer.new_channel()

    async def hear():
        return (await asyncio.wait_for(layer.receive(channel), timeout=30))["sessions"]

    await live.subscribe(owner_id, channel)
    yield hear
    await live.unsubscribe(owner_id, channel)


def run(scenario):
    """In a thread, because Playwright leaves an event loop running in the main one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, scenario()).result()


def test_a_burst_from_another_thread_is_gathered_and_its_end_arrives():
    def burst():
        for session in ["busy"] * 10_000 + ["last"]:
            live.announce(ALICE, session)

    async def scenario():
        heard = []
        async with socket_of(ALICE) as hear:
            await asyncio.to_thread(burst)
            while "last" not in heard:
                heard += await hear()
        return heard

    assert 1 <= run(scenario).count("busy") < 1000


def test_a_socket_hears_only_its_owner():
    async def scenario():
        async with socket_of(ALICE) as alice, socket_of(BOB) as bob:
            live.announce(BOB, "his")
            live.announce(ALICE)
            return await alice(), await bob()

    assert run(scenario) == ([None], ["his"])


def test_closing_one_tab_leaves_the_other_live():
    async def scenario():
        async with socket_of(ALICE) as hear:
            async with socket_of(ALICE):
                pass
            live.announce(ALICE, "chat")
            return await hear()

    assert run(scenario) == ["chat"]
