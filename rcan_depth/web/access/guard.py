"""Checks the Host, Origin, token and request rate of every request."""

from __future__ import annotations

import ipaddress
import time
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from aiohttp import web

from rcan_depth.gate.auditing.token_bucket import Budget
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.web.access.auth import Authenticator, Caller
from rcan_depth.web.errors import RefusalError

Handler = Callable[[web.Request, Caller], Awaitable[web.StreamResponse]]

_ANONYMOUS = Caller('', may_read=False)
# Requests with a bad token have their own rate limit, so they cannot block the page from loading.
_UNAUTHENTICATED = Caller('\n', may_read=False)
_MAX_TRACKED_CALLERS = 4096
_BURST_S = 2
_HEADERS = {
    'Cache-Control': 'no-store',
    'Content-Security-Policy': (
        "default-src 'self'; img-src 'self' blob:; connect-src 'self'; frame-ancestors 'none'"
    ),
    'Cross-Origin-Resource-Policy': 'same-origin',
    'Referrer-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
}
_CORS_HEADERS = {
    'Access-Control-Allow-Headers': 'Authorization, Content-Type',
    'Access-Control-Allow-Methods': 'GET, POST',
    'Access-Control-Expose-Headers': 'X-Timestamp, X-Age',
    'Access-Control-Max-Age': '600',
    'Vary': 'Origin',
}


class Need(Enum):
    """The permission that a route requires."""

    NOTHING = auto()
    TOKEN = auto()  # any valid token, with no rate limit; used for stops
    READ = auto()
    CONTROL = auto()


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine."""
    try:
        return host == 'localhost' or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _token_of(request: web.Request) -> str:
    """Return the Bearer token, or else the one in the query."""
    scheme, _, token = request.headers.get('Authorization', '').partition(' ')
    return token.strip() if scheme.lower() == 'bearer' else request.query.get('token', '')


class Guard:
    """Admits or refuses requests."""

    def __init__(self, settings: BridgeSettings, authenticator: Authenticator) -> None:
        self._authenticator = authenticator
        self._rate_per_s = settings.max_requests_per_s
        self._origins = {o.strip().lower() for o in settings.allowed_origins.split(',')} - {''}
        self._budgets: dict[tuple[str | None, str], Budget] = {}

    def admit(self, request: web.Request, need: Need) -> Caller:
        """Authenticate a request and return its caller, or raise `RefusalError`."""
        # With tokens, only `require` checks the site, and it skips that for stops. A stop with a
        # valid token must not fail because a proxy rewrote the Host.
        if self._authenticator.is_open:
            self._check_site(request, need)
        try:
            is_public = need is Need.NOTHING
            caller = _ANONYMOUS if is_public else self._authenticator.identify(_token_of(request))
        except RefusalError:
            self._check_rate(request, _UNAUTHENTICATED)
            raise
        self.require(request, caller, need)
        return caller

    def require(self, request: web.Request, caller: Caller, need: Need) -> None:
        """Count the request against the rate limit, and check its site and the caller's rights."""
        if need is not Need.TOKEN:
            self._check_site(request, need)
            self._check_rate(request, caller)
        if need is Need.READ and not caller.may_read:
            raise RefusalError(403, 'reading needs the scope status')
        if need is Need.CONTROL and not caller.may_control:
            raise RefusalError(403, 'this needs the operator token, or the scope control')

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        """Keep answers from being cached, framed or embedded by other sites."""
        response.headers.update(_HEADERS)
        if (origin := request.headers.get('Origin', '')).lower() in self._origins:
            response.headers.update({**_CORS_HEADERS, 'Access-Control-Allow-Origin': origin})

    def _check_site(self, request: web.Request, need: Need) -> None:
        host = request.headers.get('Host', '').lower()
        name = host[1:].partition(']')[0] if host.startswith('[') else host.partition(':')[0]
        # DNS rebinding: another site can point its name at 127.0.0.1, and so pass the Origin check.
        if self._authenticator.is_open and not is_loopback(name):
            raise RefusalError(403, 'without a token configured, the Host must be localhost')
        origin = request.headers.get('Origin')
        own = {f'http://{host}', f'https://{host}'}
        if origin is not None and origin.lower() not in own | self._origins:
            raise RefusalError(403, 'this Origin is not in allowed_origins')
        # An <img> or a no-cors fetch from another site sends no Origin, but does send
        # Sec-Fetch-Site.
        is_foreign = request.headers.get('Sec-Fetch-Site') in {'cross-site', 'same-site'}
        if is_foreign and origin is None and need is not Need.NOTHING:
            raise RefusalError(403, 'other sites must send an Origin that is in allowed_origins')

    def _check_rate(self, request: web.Request, caller: Caller) -> None:
        key = (request.remote, caller.principal)
        if key not in self._budgets:
            if len(self._budgets) >= _MAX_TRACKED_CALLERS:
                del self._budgets[next(iter(self._budgets))]
            self._budgets[key] = Budget(_BURST_S * self._rate_per_s, self._rate_per_s)
        if not self._budgets[key].spend(time.monotonic()):
            raise RefusalError(429, f'more than {self._rate_per_s:g} requests a second')
