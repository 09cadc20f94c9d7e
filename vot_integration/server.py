"""The TraX server: `python -m vot_integration.server [--tracker NAME] [--set KEY=VALUE]...`."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from vot_integration.protocol.pipes import capture_output

if TYPE_CHECKING:
    from tgmcf.adapters.specification import TrackerSpec

_USAGE = """\
This is tgmcf's TraX server. The VOT toolkit starts it and sends it frames; it is not interactive.

    tgmcf vot init WORKSPACE     register it in a workspace
    tgmcf vot check WORKSPACE    start it as the toolkit does
    tgmcf track VIDEO            track a target in a video"""


def create_option_parser() -> argparse.ArgumentParser:
    """Return the parser of the options that follow the module's name in `trackers.ini`."""
    parser = argparse.ArgumentParser(
        prog="python -m vot_integration.server",
        description=_USAGE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        exit_on_error=False,
    )
    parser.add_argument(
        "--tracker", default="tgmcf", metavar="NAME", help="a preset, or module:Class"
    )
    parser.add_argument(
        "--folder", dest="directory", default="", metavar="DIR", help="the module's directory"
    )
    parser.add_argument("--api", default="auto", help="the interface that module:Class implements")
    parser.add_argument("--format", type=int, default=1, help="the format version of this entry")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting"
    )
    return parser


def build_tracker_spec(options: argparse.Namespace) -> TrackerSpec:
    """Return the tracker specification in the parsed options."""
    from tgmcf.adapters.specification import build_spec, parse_assignments
    from tgmcf.evaluation.migration import migrate_record

    entry = {"format": options.format, "name": options.tracker}
    settings = migrate_record(entry | {"settings": parse_assignments(options.set)})["settings"]
    return build_spec(options.tracker, settings, directory=options.directory, api=options.api)


def main() -> None:
    """Serve the toolkit until it quits."""
    parser = create_option_parser()
    parser.exit_on_error = True
    options = parser.parse_args()
    if os.isatty(0):
        sys.exit(_USAGE)

    with capture_output():
        # Libraries may print during import.
        from vot_integration.protocol.session import serve_requests

        serve_requests(build_tracker_spec(options))


if __name__ == "__main__":
    main()
