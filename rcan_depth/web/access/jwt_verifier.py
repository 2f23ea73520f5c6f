"""Verifies JWTs. Its libraries are large, so it is imported only where a key is configured."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from rcan_depth.errors import InputError
from rcan_depth.web.errors import RefusalError

_CLOCK_SKEW_S = 30


class JwtVerifier:
    """Accepts HS256 tokens if it has a secret, and RS256 tokens if it has a public key."""

    def __init__(self, secret: str, public_key_file: str) -> None:
        # Each algorithm has its own key, so a token cannot choose how its key is used.
        self._keys: dict[str, Any] = {'HS256': secret} if secret else {}
        if public_key_file:
            self._keys['RS256'] = _read_public_key(Path(public_key_file))

    def claims(self, token: str) -> dict[str, Any]:
        """Return the claims of a valid token, or refuse it with 401."""
        try:
            algorithm = jwt.get_unverified_header(token)['alg']
            claims = jwt.decode(
                token,
                self._keys[algorithm],
                algorithms=[algorithm],
                options={'require': ['sub', 'iss', 'exp', 'iat'], 'verify_aud': False},
                leeway=_CLOCK_SKEW_S,
            )
        except jwt.ExpiredSignatureError as error:
            raise RefusalError(401, 'the token has expired') from error
        except jwt.MissingRequiredClaimError as error:
            raise RefusalError(401, f'the token lacks the claim {error.claim}') from error
        except (
            jwt.PyJWTError,
            LookupError,
            TypeError,
            ValueError,
            OverflowError,
            RecursionError,
        ) as error:
            raise RefusalError(401, 'the token is not valid') from error

        # Checked here as well, since what PyJWT checks has changed between its releases.
        if any(type(claims[name]) not in (int, float) for name in ('exp', 'iat')):
            raise RefusalError(401, 'the times in the token are not numbers')
        if not claims['iat'] <= time.time() + _CLOCK_SKEW_S:
            raise RefusalError(401, 'the token was issued in the future')
        if not claims['exp'] > time.time():
            raise RefusalError(401, 'the token has expired')
        if not (isinstance(claims['sub'], str) and claims['sub']):
            raise RefusalError(401, 'the token names no subject')
        return dict(claims)


def _read_public_key(path: Path) -> RSAPublicKey:
    try:
        key = load_pem_public_key(path.expanduser().read_bytes())
    except OSError as error:
        raise InputError(f'jwt_public_key_file {path}: {error.strerror}') from error
    except (ValueError, UnsupportedAlgorithm) as error:
        raise InputError(f'jwt_public_key_file {path} is not a PEM public key') from error
    if not isinstance(key, RSAPublicKey):
        raise InputError(f'jwt_public_key_file {path} is not an RSA key, as RS256 needs')
    return key
