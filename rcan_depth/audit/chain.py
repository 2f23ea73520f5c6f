"""RCAN's hash chain over canonical JSON, with an optional HMAC."""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from rcan_depth.errors import InputError
from rcan_depth.settings.json_file import parse_object

FORMAT_VERSION = 1
MAX_LINE_BYTES = 1 << 16
KEY_VARIABLE = 'RCAN_AUDIT_KEY'
_HASH_KEY = b'"hash":"sha256:'
Record = dict[str, Any]


class Head(NamedTuple):
    """The sequence number and the previous hash that the next record must carry."""

    seq: int = 0
    prev: str = 'sha256:' + '0' * 64

    @classmethod
    def after(cls, record: Record) -> Head:
        """Return the head that follows a record."""
        return cls(record['seq'] + 1, record['hash'])


class BadRecordError(Exception):
    """Raised for a line that is malformed, altered or out of order."""


def canonical(value: Any) -> bytes:
    """Serialise with sorted keys, no spaces, raw UTF-8, and 50.0 as 50."""
    text = json.dumps(_whole(value), sort_keys=True, separators=(',', ':'), ensure_ascii=False)
    return text.encode(errors='replace')


def seal(body: Record, head: Head, key: bytes | None) -> Record:
    """Link a record to the chain. The hash covers the HMAC, as RCAN's verifier expects."""
    record = {**body, 'format_version': FORMAT_VERSION, **head._asdict()}
    if key:
        record['hmac'] = _mac(record, key)
    record['hash'] = _hash(record)
    return record


def check(line: bytes, head: Head | None, key: bytes | None) -> Record:
    """Parse a line and check its hash, its link if `head` is known, and any HMAC."""
    try:
        record = parse_object(line)
        seq, intact = record['seq'], record['hash'] == _hash(record)
    except (InputError, KeyError, RecursionError) as error:
        raise BadRecordError('not an audit record') from error
    if not intact or type(seq) is not int:
        raise BadRecordError(f'record {seq!r:.20} was changed: its hash does not match')
    if head and seq != head.seq:
        raise BadRecordError(
            f'record {seq} stands where {head.seq} belongs: one was removed, inserted or reordered'
        )
    if head and record.get('prev') != head.prev:
        raise BadRecordError(f'record {seq} does not follow the one before, which was replaced')
    if key and record.get('hmac', mac := _mac(record, key)) != mac:
        raise BadRecordError(f'record {seq} has a wrong HMAC: it was changed, or the key differs')
    return record


def check_quickly(line: bytes) -> Record:
    """Do as `check` does without a head or a key, but without writing the record out again.

    The log's own lines are canonical, so such a line without its `hash` is what was hashed.
    """
    before, found, rest = line.rstrip().partition(_HASH_KEY)
    digest, _, after = rest.partition(b'",')
    if found and hashlib.sha256(before + after).hexdigest().encode() == digest:
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            record: Record = json.loads(line)
            if type(record['seq']) is int and 'hash' in record:
                return record
    return check(line, None, None)


def read_key(key_file: str) -> bytes | None:
    """Return the HMAC key from the file if one is named, else from the environment."""
    if not key_file:
        return os.fsencode(os.environ.get(KEY_VARIABLE, '')).strip() or None
    try:
        key = Path(key_file).expanduser().read_bytes().strip()
    except OSError as error:
        raise InputError(f'audit.key_file {key_file}: {error.strerror}') from error
    if not key:
        raise InputError(f'audit.key_file {key_file} is empty')
    return key


def _hash(record: Record) -> str:
    body = {name: value for name, value in record.items() if name != 'hash'}
    return 'sha256:' + hashlib.sha256(canonical(body)).hexdigest()


def _mac(record: Record, key: bytes) -> str:
    body = {name: value for name, value in record.items() if name not in {'hash', 'hmac'}}
    return hmac.new(key, canonical(body), hashlib.sha256).hexdigest()


def _whole(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _whole(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
