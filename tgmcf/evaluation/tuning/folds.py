"""Find the targets that come from the same video, and split the videos into folds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components

from tgmcf.evaluation.benchmarks.base import Target
from tgmcf.io.images import read_image
from tgmcf.types import FloatArray

_THUMBNAIL_COUNT, _THUMBNAIL_SIZE = 12, (32, 24)
# On the development set, unrelated videos reach 0.54, and consecutive parts of one video 0.99.
_MIN_CORRELATION = 0.8
_MIN_COMMON_IMAGES = 3  # Unrelated videos may have a blank frame in common.


def group_by_video(targets: Sequence[Target], compare_scenes: bool = True) -> list[list[int]]:
    """Return the indices of each video's targets. Names are not used, as no convention is general.

    Two targets are linked if they have the same directory or identical images. With
    `compare_scenes`, they are also linked if two of their sampled frames are nearly equal, as in
    consecutive or re-encoded parts of a video.
    """
    is_linked = np.array([[a.directory == b.directory for b in targets] for a in targets])
    indices_by_checksum = defaultdict(list)
    for index, target in enumerate(targets):
        for checksum in set(target.image_fingerprint.checksums):
            indices_by_checksum[checksum].append(index)
    pairs = (pair for group in indices_by_checksum.values() for pair in combinations(group, 2))
    for pair, count in Counter(pairs).items():
        is_linked[pair] |= count >= _MIN_COMMON_IMAGES
    if compare_scenes:
        thumbnails = np.array(list(map(_compute_thumbnails, targets)))
        for index, own_thumbnails in enumerate(thumbnails):
            correlations = thumbnails @ own_thumbnails.T
            is_linked[index] |= correlations.max(axis=(1, 2)) >= _MIN_CORRELATION
    video_count, labels = connected_components(is_linked, directed=False)
    return [np.flatnonzero(labels == label).tolist() for label in range(video_count)]


def assign_folds(videos: Sequence[Sequence[int]], fold_count: int, seed: int) -> list[list[int]]:
    """Return each fold's target indices. Videos stay whole, and fold sizes are nearly equal."""
    shuffled = [videos[index] for index in np.random.default_rng(seed).permutation(len(videos))]
    folds: list[list[int]] = [[] for _ in range(fold_count)]
    for video in sorted(shuffled, key=len, reverse=True):
        min(folds, key=len).extend(video)
    return list(map(sorted, folds))


def _compute_thumbnails(target: Target) -> FloatArray:
    """Return evenly spaced frames, including both ends, as high-pass filtered unit vectors."""
    vectors = []
    for index in np.linspace(0, len(target.images) - 1, _THUMBNAIL_COUNT).round().astype(int):
        frame = read_image(target.images[index])
        image = cv2.resize(frame, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
        gray = np.atleast_3d(image).mean(axis=2)
        detail = (gray - cv2.GaussianBlur(gray, (0, 0), 3)).ravel()
        detail -= detail.mean()
        vectors.append(detail / max(np.linalg.norm(detail), 1e-3))
    return np.array(vectors, dtype=np.float32)
