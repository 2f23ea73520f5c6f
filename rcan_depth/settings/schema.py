"""Turns nested dataclasses into dotted parameters with descriptions and bounds."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from rcan_depth.errors import InputError

T = TypeVar('T')
_NAME = 'name'  # the dataclass field that receives the name of a user-named group
ANY = 'NAME'  # the placeholder for that name, as in `sensors.NAME.topic`


@dataclass(frozen=True)
class Spec:
    """One parameter: its default, which also gives its type, its meaning and its bounds."""

    default: Any
    description: str
    bounds: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    form: tuple[str, Callable[[str], object]] | None = None

    @property
    def allowed(self) -> str:
        """Say in words which values are accepted."""
        if self.bounds:
            kind = 'a whole number' if isinstance(self.default, int) else 'a number'
            return f'{kind} from {self.bounds[0]:g} to {self.bounds[1]:g}'
        if self.choices:
            return ' or '.join(self.choices)
        if self.form:
            return self.form[0]
        return 'true or false' if isinstance(self.default, bool) else 'text'

    def check(self, name: str, value: Any) -> Any:
        """Return the value in this parameter's type. Raise InputError if it is not allowed."""
        if type(value) is int and type(self.default) is float and abs(value) < 2**63:
            value = float(value)
        if (
            type(value) is not type(self.default)
            or (self.bounds and not self.bounds[0] <= value <= self.bounds[1])
            or (self.choices and value not in (*self.choices, self.default))
            or (self.form and not self.form[1](value))
        ):
            raise InputError(f'{name} must be {self.allowed}, not {value!r:.80}')
        return value


def setting(
    default: T,
    description: str,
    bounds: tuple[float, float] | None = None,
    *,
    choices: tuple[str, ...] = (),
    form: tuple[str, Callable[[str], object]] | None = None,
) -> T:
    """Declare a dataclass field as a parameter. `form` describes and tests a text value."""
    spec = Spec(default, description, bounds, choices, form)
    return dataclasses.field(default=default, metadata={'spec': spec})


def measured(default: T) -> T:
    """Declare a dataclass field that the node measures, and that is not a parameter."""
    return dataclasses.field(default=default, metadata={'measured': True})


def named(cls: type[T]) -> tuple[T, ...]:
    """Declare any number of groups of one class, whose names the user chooses."""
    return dataclasses.field(default=(), metadata={'each': cls})


def describe(cls: Any, prefix: str = '') -> dict[str, Spec]:
    """List the parameters of a settings class by their dotted names."""
    specs: dict[str, Spec] = {}
    for field in dataclasses.fields(cls):
        if 'spec' in field.metadata:
            specs[prefix + field.name] = field.metadata['spec']
        elif 'each' in field.metadata:
            specs |= describe(field.metadata['each'], f'{prefix}{field.name}.{ANY}.')
        elif dataclasses.is_dataclass(field.default):
            specs |= describe(field.default, f'{prefix}{field.name}.')
    return specs


def spec_of(specs: Mapping[str, Spec], name: str) -> Spec | None:
    """Look up a parameter's spec. `sensors.lidar.topic` matches `sensors.NAME.topic`."""
    return specs.get(name) or specs.get(with_group(name, ANY))


def with_group(name: str, group: str) -> str:
    """Rename the group of a parameter such as `sensors.lidar.topic`."""
    parts = name.split('.')
    return '.'.join([parts[0], group, *parts[2:]]) if len(parts) > 2 else name


def build(cls: type[T], values: Mapping[str, Any], prefix: str = '') -> T:
    """Build validated settings from dotted names. Names that `cls` lacks are ignored."""
    arguments: dict[str, Any] = {}
    for field in _parameter_fields(cls):
        name = prefix + field.name
        if 'each' in field.metadata:
            arguments[field.name] = _build_each(field.metadata['each'], values, f'{name}.')
        elif field.name == _NAME and 'spec' not in field.metadata:
            arguments[_NAME] = prefix.split('.')[-2]
        elif 'spec' not in field.metadata:
            arguments[field.name] = build(type(field.default), values, f'{name}.')
        elif name in values:
            arguments[field.name] = field.metadata['spec'].check(name, values[name])
    return cls(**arguments)


def _build_each(cls: type[T], values: Mapping[str, Any], prefix: str) -> tuple[T, ...]:
    # A robot-wide file may hold another node's group of this name, with none of our keys.
    own = describe(cls)
    keys = (key.removeprefix(prefix).partition('.') for key in values if key.startswith(prefix))
    names = {name for name, _, rest in keys if name and rest in own}
    return tuple(build(cls, values, f'{prefix}{name}.') for name in sorted(names))


def flatten(tree: Mapping[Any, Any], prefix: str = '') -> dict[str, Any]:
    """Turn nested mappings into dotted names. A name given both ways is refused."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f'{prefix}{key}'
        branch = flatten(value, f'{name}.') if isinstance(value, Mapping) else {name: value}
        if twice := branch.keys() & flat.keys():
            raise InputError(f'{min(twice)} is given twice')
        flat |= branch
    return flat


def values_of(settings: Any, prefix: str = '') -> dict[str, Any]:
    """List the values of a settings object by their dotted names."""
    values = {}
    for field in _parameter_fields(settings):
        name, value = prefix + field.name, getattr(settings, field.name)
        if 'spec' in field.metadata:
            values[name] = value
        elif 'each' in field.metadata:
            for group in value:
                values |= values_of(group, f'{name}.{group.name}.')
        elif field.name != _NAME:
            values |= values_of(value, f'{name}.')
    return values


def _parameter_fields(settings: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(settings) if 'measured' not in field.metadata]
