"""Reply to the toolkit's TraX requests with one tracker per object."""

import json
from pathlib import Path

import numpy as np
import trax

from tgmcf.adapters.custom import CustomTrackerAdapter
from tgmcf.adapters.specification import TrackerSpec
from tgmcf.evaluation.provenance import build_metadata
from tgmcf.io.images import read_image
from tgmcf.tracker import Tracker
from tgmcf.types import Box, Estimate, Frame, Image
from vot_integration import provenance
from vot_integration.protocol import EMPTY_WHEN_LOST_PROPERTY
from vot_integration.protocol.pipes import RequestProxy
from vot_integration.regions import get_mask_box, get_polygon_box

type Reply = tuple[trax.Region, dict[str, str]]

_REGION_FORMATS = [trax.Region.RECTANGLE, trax.Region.POLYGON, trax.Region.MASK]
_NO_TARGET = Estimate(Box(0.0, 0.0, 1.0, 1.0), confidence=0.0, lost=True)
# TraX sends four decimals as float32. Rounding to four restores the annotation's values.
_DECIMALS = 4


class _TrackedObject:
    """One object's tracker, which is reused for every initialization."""

    def __init__(self, tracker: Tracker | CustomTrackerAdapter) -> None:
        self._tracker = tracker

    def init(
        self, frame: Frame, region: trax.Region, properties: dict[str, str], metadata: str
    ) -> Reply:
        self._is_empty_when_lost = EMPTY_WHEN_LOST_PROPERTY in properties
        # Most experiments discard the properties of this reply, so the next one has the metadata.
        self._pending_properties = {provenance.METADATA_PROPERTY: metadata}
        box = _get_initial_box(region, frame)
        self._is_active = box is not None
        if box is None:
            estimate = _NO_TARGET
        elif isinstance(self._tracker, CustomTrackerAdapter) and region.type == trax.Region.MASK:
            estimate = self._tracker.init(frame, box, mask=_expand_mask(region, frame))
        else:
            estimate = self._tracker.init(frame, box)
        return self._build_reply(estimate, None, {})

    def update(self, frame: Frame) -> Reply:
        properties, self._pending_properties = self._pending_properties, {}
        if not self._is_active:
            return self._build_reply(_NO_TARGET, None, properties)
        estimate = self._tracker.update(frame)
        return self._build_reply(estimate, getattr(self._tracker, "mask", None), properties)

    def _build_reply(
        self, estimate: Estimate, mask: Image | None, properties: dict[str, str]
    ) -> Reply:
        if estimate.lost and self._is_empty_when_lost:
            region = trax.Rectangle.create(0, 0, 0, 0)
        elif mask is not None:
            region = _crop_mask(mask)
        else:
            region = trax.Rectangle.create(*estimate.box)
        state = {"confidence": f"{estimate.confidence:.{_DECIMALS}f}", "lost": f"{estimate.lost:d}"}
        return region, state | properties


def serve_requests(spec: TrackerSpec) -> None:
    """Send the handshake, then reply to each request until the toolkit quits."""
    # The toolkit has a timeout for each reply but none for the handshake, so compile first.
    pool = [_TrackedObject(spec.create(warm=True))]
    tracker_metadata = build_metadata(spec)
    proxy = RequestProxy()
    server = trax.Server(
        _REGION_FORMATS,
        [trax.Image.PATH],
        tracker_name=ascii(spec.label)[1:-1],
        # Instances of a custom tracker may share a model that stores the template. Without this
        # flag, the toolkit runs the objects consecutively in this process.
        multiobject=spec.is_preset or spec.is_opencv,
    )
    try:
        object_count = 0
        while True:
            proxy.forward_request()
            request = server.wait()
            if request.type == trax.TraxStatus.QUIT:
                break
            if request.type == trax.TraxStatus.INITIALIZE:
                object_count = 0
            path = Path(proxy.decode_path(request.image[trax.ImageChannel.COLOR].path()))
            frame = read_image(path)
            replies = [tracked.update(frame) for tracked in pool[:object_count]]
            for region, properties in request.objects or ():
                if object_count == len(pool):
                    pool.append(_TrackedObject(spec.create(warm=True)))
                metadata = tracker_metadata | provenance.compute_data_digests(path.parent)
                encoded = json.dumps(metadata, separators=(",", ":"))
                replies.append(pool[object_count].init(frame, region, properties, encoded))
                object_count += 1
            server.status(replies)
    except Exception as error:
        server.quit(
            reason=" ".join(str(error).split()).encode("ascii", "backslashreplace").decode()
        )
        raise
    server.quit()


def _get_initial_box(region: trax.Region, frame: Frame) -> Box | None:
    """Return None for a region that is empty or outside the frame, instead of aborting the run."""
    if region.type == trax.Region.MASK:
        mask = region.array()
        if not mask.any():
            return None
        box = get_mask_box(mask, region.offset())
    elif region.type == trax.Region.POLYGON:
        box = get_polygon_box(np.round(list(region), _DECIMALS))
    else:
        box = Box(*np.round(region.bounds(), _DECIMALS).tolist())
    rows, columns = frame.shape[:2]
    visible_width = min(box.x + box.width, columns) - max(box.x, 0)
    visible_height = min(box.y + box.height, rows) - max(box.y, 0)
    return box if visible_width > 0 and visible_height > 0 else None


def _expand_mask(region: trax.Region, frame: Frame) -> Image:
    """Return a TraX mask, which has an offset, as an array of the frame's size."""
    points = np.argwhere(region.array()) + region.offset()[::-1]
    rows, columns = points[((points >= 0) & (points < frame.shape[:2])).all(axis=1)].T
    mask = np.zeros(frame.shape[:2], np.uint8)
    mask[rows, columns] = 1
    return mask


def _crop_mask(mask: Image) -> trax.Region:
    """Return a full-frame mask cropped to its bounding box, which TraX encodes much faster."""
    if not mask.any():
        return trax.Rectangle.create(0, 0, 0, 0)
    x, y, width, height = map(int, get_mask_box(mask))
    return trax.Mask.create(np.ascontiguousarray(mask[y : y + height, x : x + width]), x, y)
