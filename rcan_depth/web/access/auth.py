"""Identifies the caller from a token, and finds the caller's permissions."""

from __future__ import annotations

import hashlib
import hmac
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rcan_depth.errors import InputError, printable
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.web.errors import RefusalError

_VIEWER, _AGENT = 'RCAN_BRIDGE_VIEWER_TOKEN', 'RCAN_BRIDGE_AGENT_TOKEN'
_SECRET_NAMES = ('RCAN_BRIDGE_TOKEN', _VIEWER, _AGENT, 'RCAN_JWT_SECRET')
_SHORTEST_SECRET = 16
_JWT = re.compile(r'eyJ[\w-]{10,2000}\.[\w-]{10,8000}\.[\w-]*')
_CONTROL_OF_GATEWAY_ROLE = {'viewer': False, 'operator': True, 'admin': True}


class Caller(NamedTuple):
    """An authenticated caller. Every one of them may stop the robot."""

    principal: str
    may_read: bool = True
    may_control: bool = False
    expires_s: float = math.inf
    # An agent lacks `may_control`, but may clear an e-stop that an obstacle caused.
    is_agent: bool = False


class Authenticator:
    """Checks static tokens and RCAN JWTs."""

    def __init__(self, settings: BridgeSettings, environ: Mapping[str, str]) -> None:
        self.ruri = settings.ruri
        secrets = {name: environ.get(name, '').strip() for name in _SECRET_NAMES}
        operator, viewer, agent, secret = secrets.values()
        self.warnings = [
            f'{name} is short enough to guess: give it {_SHORTEST_SECRET} characters or more, '
            'as from openssl rand -hex 32'
            for name, value in secrets.items()
            if 0 < len(value) < _SHORTEST_SECRET
        ]
        for name in (_AGENT, _VIEWER):
            if secrets[name] and list(secrets.values()).count(secrets[name]) > 1:
                raise InputError(f'{name} must differ from the other secrets')
        static = {
            operator: Caller('operator-token', may_control=True),
            viewer: Caller('viewer-token'),
            agent: Caller('agent-token', is_agent=True),
        }
        self._static = [(_digest(token), caller) for token, caller in static.items() if token]

        self._jwt_verifier = None
        if secret or settings.jwt_public_key_file:
            from rcan_depth.web.access.jwt_verifier import JwtVerifier

            self._jwt_verifier = JwtVerifier(secret, settings.jwt_public_key_file)
        elif settings.require_jwt:
            raise InputError(
                'require_jwt, or enable_jwt in rcan_config, needs RCAN_JWT_SECRET '
                'or jwt_public_key_file'
            )
        self._secrets = sorted(filter(None, secrets.values()), key=len, reverse=True)
        self.is_open = not (self._static or self._jwt_verifier)

    def identify(self, token: str) -> Caller:
        """Return the caller, or refuse with 401."""
        if self.is_open:
            return Caller('localhost', may_control=True)
        if not token:
            raise RefusalError(401, 'a token is needed: send "Authorization: Bearer <token>"')
        given = _digest(token)
        if matches := [who for known, who in self._static if hmac.compare_digest(given, known)]:
            return matches[0]
        if not self._jwt_verifier:
            raise RefusalError(401, 'the token is not valid')
        return self._caller_of(self._jwt_verifier.claims(token))

    def redact(self, text: str) -> str:
        """Remove secrets from a caller's text, because viewers can read it in the audit log."""
        for secret in self._secrets:
            text = text.replace(secret, '[token]')
        return _JWT.sub('[token]', text)

    def _caller_of(self, claims: dict[str, Any]) -> Caller:
        principal, role = printable(claims['sub'], 128), claims.get('role')
        if not claims.keys() & {'aud', 'scope', 'fleet'}:
            if not isinstance(role, str) or role not in _CONTROL_OF_GATEWAY_ROLE:
                raise RefusalError(401, 'the token has neither an audience nor a gateway role')
            return Caller(principal, True, _CONTROL_OF_GATEWAY_ROLE[role], claims['exp'])

        if not any(ruri_matches(audience, self.ruri) for audience in _strings(claims.get('aud'))):
            raise RefusalError(401, 'the token is for another robot')
        fleet, device_id = claims.get('fleet'), _segments(self.ruri)[3]
        if fleet is not None and device_id not in _strings(fleet):
            raise RefusalError(401, "this robot is not in the token's fleet")
        scopes = {scope for text in _strings(claims.get('scope')) for scope in text.split()}
        may_read = bool(scopes & {'status', 'control'})
        return Caller(principal, may_read, 'control' in scopes, claims['exp'])


def ruri_matches(pattern: str, ruri: str) -> bool:
    """Whether a pattern matches a RURI (an RCAN robot address). `*` matches any one segment."""
    wanted, own = _segments(pattern), _segments(ruri)
    return (
        pattern.startswith('rcan://')
        and len(wanted) == len(own)
        and all(segment in {'*', mine} for segment, mine in zip(wanted, own, strict=True))
    )


def _segments(ruri: str) -> list[str]:
    segments = ruri.removeprefix('rcan://').split('/')
    if len(segments) > 3:
        segments[3] = segments[3].partition(':')[0]  # a port is no part of the device id
    return segments


def _strings(claim: Any) -> list[str]:
    return [
        item for item in (claim if isinstance(claim, list) else [claim]) if isinstance(item, str)
    ]


def _digest(token: str) -> bytes:
    """Hash a token, so that the time taken to compare it does not reveal its length."""
    return hashlib.sha256(token.encode(errors='surrogatepass')).digest()
