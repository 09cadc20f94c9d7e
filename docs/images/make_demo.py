"""Draw demo.jpg and the animated demo.webp beside this file, from the bundled clip."""

from pathlib import Path

from PIL import Image

import tgmcf
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.io.sources import open_source
from tgmcf.visualization.renderer import Renderer

TRACKER = "tgmcf"
STILL_FRAME = 39  # Just after the tree has rejected a candidate that shows the signpost.


def main() -> None:
    tracker, renderer = tgmcf.create(TRACKER), Renderer(TRACKER)
    source = open_source(DEMO_CLIP)
    images = []
    for index, frame in enumerate(source):
        estimate = tracker.update(frame) if index else tracker.init(frame, DEMO_BOX)
        image = renderer.draw(index, frame, {0: estimate}, (0, tracker.inspect()))
        images.append(Image.fromarray(image[..., ::-1]))
    directory = Path(__file__).parent
    images[STILL_FRAME].save(directory / "demo.jpg", quality=88, subsampling=0)
    images[0].save(
        directory / "demo.webp",
        save_all=True,
        append_images=images[1:],
        duration=round(1000 / source.fps),
        quality=60,
        minimize_size=True,
    )


if __name__ == "__main__":
    main()
