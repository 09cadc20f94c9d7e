"""Convert what earlier releases stored to the current format."""

from collections.abc import Mapping
from typing import Any

from tgmcf.errors import InputError

FORMAT_VERSION = 3


def migrate_record(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return a record of any released format with the keys and settings of the current one.

    Args:
        stored: A result's metadata, or the tracker specification in a MATLAB function or a VOT
            registry entry. Only results have a version.

    Raises:
        InputError: The record is from a later release, or a setting is invalid.
        KeyError: The record has no `settings`.
    """
    record = {**stored, "settings": dict(stored["settings"])}
    format_version = record.get("format", 1)
    if format_version > FORMAT_VERSION:
        raise InputError(
            f"The record has format {format_version}, and this release reads formats up to "
            f"{FORMAT_VERSION}. Upgrade tgmcf."
        )
    if "folder" in record:  # Formats 1 and 2.
        record["directory"] = record.pop("folder")
    is_result = "version" in record or "tgmcf" in record
    if is_result and format_version < 3 and record["settings"].get("lost_below") == 0.5:
        record["settings"]["lost_below"] = 0.15  # The same default, on the scale of format 3.
    if format_version > 1:
        return record

    if "tgmcf" in record:  # VOT results had the version under this key, and no tracker name.
        record["version"] = record.pop("tgmcf")
    if is_result:
        record["start_rule"] = "otb"  # It applied to the sequences of every dataset.
    name, settings = record.get("tracker") or record.get("name", "tgmcf"), record["settings"]
    if ":" not in name:
        from tgmcf.presets import apply_overrides, find_inactive_settings

        if is_result:  # Format 2 added these. Its presets that match format 1's have these values.
            is_tree = settings.get("filter") == "kernel" and settings.get("window_cells")
            added: dict[str, Any] = dict.fromkeys(("rotation", "hold_still", "matcher"), False)
            added |= {"features": "auto", "momentum": 0.0}
            settings = added | {"even_trust": 0.255 if is_tree else 0.115} | settings
        inactive = find_inactive_settings(apply_overrides(name, settings))
        record["settings"] = {key: value for key, value in settings.items() if key not in inactive}
    return record
