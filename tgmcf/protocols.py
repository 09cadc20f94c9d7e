"""The interfaces of feature extractors and filters. docs/extending.md implements both."""

from collections.abc import Sequence
from typing import Any, Protocol

from tgmcf.types import FloatArray, Image
from tgmcf.window import Window


class Features(Protocol):
    """Converts an image patch to feature channels.

    Attributes:
        stride: The side of a cell in pixels, from 1 to 32.
    """

    stride: int

    def extract(self, patch: Image, /) -> FloatArray:
        """Compute the features of a search window. The first call is on the target's first one.

        Args:
            patch: `(height, width, 3)` 8-bit BGR pixels.

        Returns:
            `(channels, height / stride, width / stride)` real numbers.
        """


class Filter(Protocol):
    """Trains a model for each node, and evaluates models on a sample.

    Samples and models may have any type. The tree stores both, so no method may modify an argument.
    An optional `recentre(sample, row_offset, column_offset)` shifts that offset, in cells, to the
    sample's center, which saves a second feature extraction per frame.
    """

    def transform(self, features: FloatArray, /) -> Any:
        """Convert features to the filter's own representation, such as their DFT.

        Args:
            features: `(channels, rows, columns)` float32, multiplied by the cosine window.

        Returns:
            A sample.
        """

    def start(self, sample: Any, window: Window, /) -> Any:
        """Train a model without a parent (Eq. 1).

        Args:
            sample: Centered on the target.
            window: The grid. Its `label` is the desired response to `sample`.

        Returns:
            The model.
        """

    def respond(self, models: Sequence[Any], sample: Any, /) -> FloatArray:
        """Evaluate each model at every shift of a sample (Eq. 2).

        Args:
            models: Results of `start` and `train`.
            sample: The search window.

        Returns:
            `(len(models), rows, columns)` response maps. A perfect match peaks at 1.
        """

    def train(self, parent: Any, samples: Sequence[Any], /) -> Any:
        """Train a child node's model (Eq. 8).

        Args:
            parent: The model to start from.
            samples: Centered on the target, oldest first.

        Returns:
            A new model.
        """
