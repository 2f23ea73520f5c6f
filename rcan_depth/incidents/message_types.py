"""The installed message classes, and their definitions as a bag holds them."""

from __future__ import annotations

import importlib
import re
from typing import Any

_MSG_OF_IDL = {'boolean': 'bool', 'octet': 'byte', 'float': 'float32', 'double': 'float64'}
_FIELD = re.compile(r'(sequence<)?([\w/]+)>?(\[\d+\])?')


def message_class(kind: str) -> Any:
    """Return the class of a type such as sensor_msgs/msg/Image, or sensor_msgs/Image."""
    package, *_, name = kind.split('/')
    return getattr(importlib.import_module(f'{package}.msg'), name)


def definition(kind: str) -> str:
    """Spell out a type and each that it holds, so that a reader needs no ROS."""
    kinds, sections = [kind], list[str]()
    for each in kinds:
        lines = [f'{"=" * 80}\nMSG: {each}'] if sections else []
        for name, form in message_class(each).get_fields_and_field_types().items():
            if not (field := _FIELD.fullmatch(form)):
                raise NotImplementedError(f'{each}.{name} is a bounded {form}')
            is_sequence, element, length = field.groups('')
            suffix = '[]' if is_sequence else length
            lines.append(f'{_MSG_OF_IDL.get(element, element)}{suffix} {name}')
            if '/' in element and element not in kinds:
                kinds.append(element)
        sections.append('\n'.join(lines))
    return '\n'.join(sections) + '\n'
