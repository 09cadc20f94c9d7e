"""Views of the toolkit's sequences, and the corrected redetection transformer."""

from pathlib import Path
from typing import Any

from vot.dataset.proxy import FrameMapSequence, ProxySequence
from vot.experiment.transformer import Redetection
from vot.region import Mask, Rectangle

from tgmcf.evaluation.fingerprints import compute_digest, compute_files_digest
from vot_integration.datasets.layout import CHANNELS, IGNORE_OBJECT_ID
from vot_integration.regions import get_mask_box


class ColorFallbackSequence(ProxySequence):
    """Serves infrared or depth images as the color channel if the sequence has no color."""

    def channel(self, channel: str | None = None) -> Any:
        if channel == CHANNELS[0]:
            channel = next(name for name in CHANNELS if name in self.channels())
        return super().channel(channel)


class OptionalIgnoreSequence(ProxySequence):
    """Supplies empty ignore masks, without which analyses with `filter_tag` raise TypeError."""

    def object(self, id: str, index: int | None = None) -> Any:
        regions = super().object(id, index)
        if regions is None and index is None and id == IGNORE_OBJECT_ID:
            return [None] * len(self)
        return regions


class RedetectionTransformer(Redetection):
    """Builds a sequence of `length` frames from the two images that the toolkit generates.

    The toolkit's transformer has no cache directory, names its sequence after a hash, ends it
    before the target moves, and puts the moved ground truth outside the image.
    """

    storage: Any = None
    """The workspace's storage, which is unavailable while the stack is being loaded."""

    def __call__(self, sequence: Any) -> list[Any]:
        if isinstance(sequence, _RedetectionSequence):  # `vot report` transforms twice.
            return [sequence]
        source = _RectangleSequence(sequence)
        rectangle = source.groundtruth(0)
        image_digest = compute_files_digest([Path(sequence.frame(0).filename())])
        # The toolkit's cache key has only the name, so it would reuse an outdated image.
        cache_name = compute_digest((image_digest, str(rectangle)))
        self._cache = self.storage.substorage(str(Path("cache", "transformer", cache_name)))
        [truncated] = super().__call__(source)
        images = truncated.frame(0).sequence

        # The second image has a square crop around the target in its bottom right corner.
        half_size = int(max(rectangle.width, rectangle.height) * self.scaling / 2)
        (width, height), (center_x, center_y) = images.size, rectangle.center()
        moved = sequence.groundtruth(0).move(
            round(width - half_size - center_x), round(height - half_size - center_y)
        )
        frame_map = [int(index >= self.initialization) for index in range(self.length)]
        regions = [moved if index else sequence.groundtruth(0) for index in frame_map]
        return [_RedetectionSequence(sequence.name, images, frame_map, regions)]


class _RectangleSequence(ProxySequence):
    """Converts ground truth to rectangles; `Rectangle.convert` returns a polygon for a mask."""

    def groundtruth(self, index: int | None = None) -> Any:
        region = super().groundtruth(index)
        if isinstance(region, Mask):
            return Rectangle(*get_mask_box(region.mask, region.offset))
        return Rectangle.convert(region)


class _RedetectionSequence(FrameMapSequence):
    def __init__(self, name: str, images: Any, frame_map: list[int], regions: list[Any]) -> None:
        super().__init__(images, frame_map)
        self._name, self._regions = name, regions

    def groundtruth(self, index: int | None = None) -> Any:
        return self._regions if index is None else self._regions[index]

    def object(self, id: str, index: int | None = None) -> Any:
        return self.groundtruth(index) if id in self.objects() else None
