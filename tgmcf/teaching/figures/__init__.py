"""The lessons' figures. Each is a pure function of its arguments; widgets only call them."""

from tgmcf.teaching.figures.benchmark import (
    format_table,
    plot_benchmark_curves,
    plot_bootstrap,
    plot_box_pairs,
    plot_sre_scores,
    plot_sweep,
)
from tgmcf.teaching.figures.detection import (
    plot_boundary_effect,
    plot_detection,
    plot_dual_coefficients,
    plot_hog,
    plot_kernel_comparison,
    plot_search_range,
)
from tgmcf.teaching.figures.failures import plot_failure_scores, plot_roc
from tgmcf.teaching.figures.learning import (
    plot_keyframes,
    plot_learning_rate_tradeoff,
    plot_node_training,
)
from tgmcf.teaching.figures.ridge import plot_cyclic_shifts, plot_image_filter, plot_row_filter

__all__ = [
    "format_table",
    "plot_benchmark_curves",
    "plot_bootstrap",
    "plot_boundary_effect",
    "plot_box_pairs",
    "plot_cyclic_shifts",
    "plot_detection",
    "plot_dual_coefficients",
    "plot_failure_scores",
    "plot_hog",
    "plot_image_filter",
    "plot_kernel_comparison",
    "plot_keyframes",
    "plot_learning_rate_tradeoff",
    "plot_node_training",
    "plot_roc",
    "plot_row_filter",
    "plot_search_range",
    "plot_sre_scores",
    "plot_sweep",
]
