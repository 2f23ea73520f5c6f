"""Finds the stop in an RCAN message, in each form that the protocol's SDK can give it."""

from __future__ import annotations

import re
from typing import Any

from rcan_depth.web.access.body import Body

_ACTIONS = {'STOP': 'stop', 'ESTOP': 'estop', 'E_STOP': 'estop', 'EMERGENCY_STOP': 'estop'}
# A SAFETY message, a command, and the compact form of a command.
_VERB_KEYS = ('safety_event', 'cmd', 't')
_INNER_KEYS = ('payload', 'params', 'p')
# The same in what is not whole JSON: a body that is too long, msgpack, or a BLE frame.
_VERB = re.compile(
    rf'(?:"(?:{"|".join(_VERB_KEYS)})"\s*:\s*"|(?:\xa1t|\xacsafety_event)[\xa0-\xbf])'
    rf'({"|".join(_ACTIONS)})\b',
    re.IGNORECASE | re.ASCII,
)
# The minimal encoding has no room for a verb, and is for the e-stop alone.
_MINIMAL = re.compile(rb'\x06\x00.{38}', re.DOTALL)


def stop_in(body: Body) -> str:
    """Return `estop`, `stop` or ''. Where a message says several things, the strictest wins."""
    verbs = [part.get(key) for part in _parts(body.fields) for key in _VERB_KEYS]
    if body.fault:
        verbs += ['ESTOP'] if _MINIMAL.fullmatch(body.data) else []
        verbs += _VERB.findall(body.data.decode('latin-1'))
    actions = {_ACTIONS.get(verb.strip().upper()) for verb in verbs if isinstance(verb, str)}
    return next((action for action in ('estop', 'stop') if action in actions), '')


def reason_in(body: Body) -> str:
    """Return the sender's reason, or ''."""
    reasons = (part.get('reason') for part in _parts(body.fields))
    return next((reason for reason in reasons if isinstance(reason, str)), '')


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    return [message, *(message[key] for key in _INNER_KEYS if isinstance(message.get(key), dict))]
