"""Recognises a stop request in an RCAN message, in any encoding of the RCAN SDK."""

from __future__ import annotations

import re
from typing import Any

from rcan_depth.web.access.body import Body

_ACTIONS = {'STOP': 'stop', 'ESTOP': 'estop', 'E_STOP': 'estop', 'EMERGENCY_STOP': 'estop'}
# The key that holds the verb, such as STOP, in a SAFETY message, a command and a compact command.
_VERB_KEYS = ('safety_event', 'cmd', 't')
_INNER_KEYS = ('payload', 'params', 'p')
# Finds the verb in a body that is not valid JSON: one that was cut off, msgpack, or a BLE frame.
_VERB = re.compile(
    rf'(?:"(?:{"|".join(_VERB_KEYS)})"\s*:\s*"|(?:\xa1t|\xacsafety_event)[\xa0-\xbf])'
    rf'({"|".join(_ACTIONS)})\b',
    re.IGNORECASE | re.ASCII,
)
# RCAN's minimal encoding has no verb, and always means an e-stop.
_MINIMAL = re.compile(rb'\x06\x00.{38}', re.DOTALL)


def stop_in(body: Body) -> str:
    """Return `estop`, `stop` or ''. Where a message says several things, the strictest wins."""
    verbs = [part.get(key) for part in _parts(body.fields) for key in _VERB_KEYS]
    if body.fault:
        if _MINIMAL.fullmatch(body.data):
            verbs.append('ESTOP')
        verbs += _VERB.findall(body.data.decode('latin-1'))
    actions = {_ACTIONS.get(verb.strip().upper()) for verb in verbs if isinstance(verb, str)}
    return next((action for action in ('estop', 'stop') if action in actions), '')


def reason_in(body: Body) -> str:
    """Return the sender's reason, or ''."""
    reasons = (part.get('reason') for part in _parts(body.fields))
    return next((reason for reason in reasons if isinstance(reason, str)), '')


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    return [message, *(message[key] for key in _INNER_KEYS if isinstance(message.get(key), dict))]
