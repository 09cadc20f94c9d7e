from tests.cli.conftest import (  # noqa: F401
    clip,
    clip_directory,
    run_ffmpeg,
    save_frames,
    working_directory,
)
