import asyncio

from rcan_depth.settings.bridge import Link
from rcan_depth.web.stream import Item, Stream


def delivered(link, seed=0, count=200, size=1):
    """Offer a burst of items, and return the numbers of those that come through, in order."""

    async def run():
        stream, seen = Stream('test', link, seed), []

        async def cast(seconds):
            await asyncio.sleep(seconds)
            if (item := stream.fresh(99)) and item.captured_ms not in seen:
                seen.append(item.captured_ms)

        for number in range(count):
            stream.offer(Item(bytes(size), number))
            await cast(0.001)
        for _ in range(30):
            await cast(0.005)
        return seen

    return asyncio.run(run())


def test_a_plain_stream_passes_everything_and_a_local_one_nothing():
    assert delivered(Link()) == list(range(200))
    assert delivered(Link(local=True)) == []


def test_loss_is_seeded():
    first, again, other = (delivered(Link(loss=0.5), seed) for seed in (1, 1, 2))
    assert first == again != other
    assert 70 < len(first) < 130


def test_jitter_never_runs_time_backwards():
    seen = delivered(Link(jitter_s=0.05))
    assert seen == sorted(seen)
    assert seen[-1] == 199
    assert len(seen) < 200


def test_a_busy_link_drops_items_instead_of_queueing_them():
    assert delivered(Link(bandwidth_kbps=8), size=60_000, count=20) == []
    assert delivered(Link(bandwidth_kbps=80), size=1000, count=2) == [0]
