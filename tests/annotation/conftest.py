from tests.cli.conftest import (  # noqa: F401
    clip,
    clip_directory,
    read_rows,
    run_cli,
    save_frames,
    shared_state_tracker,
    working_directory,
)
