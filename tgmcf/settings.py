"""Frozen, validated dataclasses of parameters, and their flat `--set` keys."""

import dataclasses
from collections.abc import Mapping
from typing import Any, dataclass_transform

import pydantic

from tgmcf.errors import InputError


def bounded[T](default: T, minimum: float, maximum: float) -> T:
    """Declare a numeric field with inclusive bounds."""
    return pydantic.Field(default, ge=minimum, le=maximum)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def parameter_class[T](cls: type[T]) -> type[T]:
    """Make a frozen dataclass with strict validation, so that True is never accepted as 1."""
    config = pydantic.ConfigDict(strict=True, extra="forbid", defer_build=True)
    validated: Any = pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=config)
    return validated


def replace_fields(parameters: Any, changes: Mapping[str, Any], key_prefix: str = "") -> Any:
    """Call `dataclasses.replace`, and report an invalid value as an `InputError` with its key."""
    try:
        return dataclasses.replace(parameters, **changes)
    except pydantic.ValidationError as error:
        detail = error.errors()[0]
        if not detail["loc"]:
            raise detail["ctx"]["error"] from None
        key, requirement = f"{key_prefix}{detail['loc'][0]}", detail["msg"].removeprefix("Input ")
        raise InputError(f"{key} {requirement}, not {detail['input']!r}.") from None


def flatten_settings(settings: Any, fields: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return the values of `settings`, or of some `fields`, by keys like `siamese.size_rate`."""
    groups = [f.name for f in dataclasses.fields(settings) if dataclasses.is_dataclass(f.type)]
    values: dict[str, Any] = {}
    for name, value in (vars(settings) if fields is None else fields).items():
        members = getattr(value, "__dict__", value) if name in groups else None
        if isinstance(members, Mapping):
            values |= {f"{name}.{key}": member for key, member in members.items()}
        else:
            values[name] = value
    # Lists compare equal to what a JSON record reads back.
    return {key: list(value) if type(value) is tuple else value for key, value in values.items()}
