import time


def wait_for(condition, timeout_s=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, 'the condition did not come true in time'
        time.sleep(0.01)
    return value
