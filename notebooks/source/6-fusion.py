# %% [markdown]
# # 6. Fusing the response maps (Eqs. 9–12)
#
# **Each node has its own estimate of the target's position. How do we combine them?**
#
# The nodes are an *ensemble*. We could select the node with the highest peak, but lesson 3 showed
# that a drifted filter can have the highest of all. We could select the most reliable node, but its
# template may be out of date. TGMCF uses a *weighted sum* in which a node's weight is high only if
# the node is reliable *and* matches the current frame.
#
# Choose **Run > Run All Cells** to activate the widgets.

# %%
import numpy as np

from tgmcf.teaching import (
    assert_close,
    check,
    choose_clip,
    create_figure,
    draw_image,
    load_clip,
    record_run,
    widgets,
)
from tgmcf.teaching.plotting import draw_colorbar
from tgmcf.teaching.synthetic_clips import make_separation_clip

clip = load_clip()  # the bundled clip, which the text describes
user_clip = choose_clip()  # for the experiments on your clip
run = record_run(clip, sub_cell=True)
view = run.views[run.lowest_peak_frame]
print(
    f"We recompute frame {view.frame_index}, which has the lowest peak and {len(view.voters)} nodes."
)

# %% [markdown]
# ## Weights
#
# For frame $t$, node $v$ computes the response map $\vartheta_{v \to t}$ of Eq. 2. Its peak
# measures how well the node matches the frame:
#
# $$
# \gamma_{v \to t} = \max \vartheta_{v \to t} \qquad \text{(Eq. 9)}
# $$
#
# As in Eq. 5, "and" is a minimum. A node's *unnormalized weight* is the minimum of its peak and its
# reliability. *Normalization* makes the weights sum to 1:
#
# $$
# w_{v \to t} = \frac{\min(\gamma_{v \to t},\, \lambda_v)}{\sum_{u \in V_+} \min(\gamma_{u \to t},\, \lambda_u)} \qquad \text{(Eq. 10)}
# $$
#
# *The printed equation lacks the $\min$ in its denominator; we restore it. We also clip negative
# values to 0.*
#
# > **Predict.** One node has peak 0.9 and reliability 0.3. Another has peak 0.3 and reliability
# > 0.9. Which gets more weight?

# %%
reliabilities = np.array([node.reliability for node in view.voters])

peaks = view.responses.max(axis=(1, 2))  # Eq. 9
unnormalized_weights = np.minimum(peaks, reliabilities).clip(min=0)
weights = unnormalized_weights / unnormalized_weights.sum()  # Eq. 10

assert_close("our weights and the tracker's", weights, view.weights)
print("peaks:        ", peaks.round(3))
print("reliabilities:", reliabilities.round(3))
print("weights:      ", weights.round(3))

# %% [markdown]
# <details><summary>Answer</summary>
#
# Neither. Each has an unnormalized weight of 0.3.
#
# </details>

# %% [markdown]
# ## Sum the maps, then find the peak
#
# $$
# L_t = \sum_{v \in V_+} w_{v \to t} \, \vartheta_{v \to t} \qquad \text{(Eq. 11)}
# $$
#
# $$
# x_t = \arg\max L_t \qquad \text{(Eq. 12)}
# $$
#
# The order matters. If one node peaks on the left and another on the right, the mean of their
# *positions* lies in between, where both responses are low. The sum of their *maps* is
# *multimodal*: it keeps both peaks, and Eq. 12 selects the higher one.

# %%
fused = np.tensordot(weights, view.responses, axes=1)  # Eq. 11
row, column = np.unravel_index(fused.argmax(), fused.shape)  # Eq. 12
assert_close("our fused map and the tracker's", fused, view.fused)

figure, grid = create_figure(len(weights) + 1, height=3.2)
for axes, node, weight, response in zip(grid, view.voters, weights, view.responses, strict=False):
    draw_image(axes, response, f"node {node.id}\n× {weight:.2f}", "response", max_value=0.25)
draw_image(grid[-1], fused, "weighted sum;\n+ is Eq. 12", "response", max_value=0.25)
draw_colorbar(grid[-1])
grid[-1].plot(column, row, "c+", markersize=14, markeredgewidth=2)
figure

# %% [markdown]
# The peak's offset from the center, times the size of a cell, is the box's displacement:

# %%
from tgmcf.fusion import locate_peak

cell_offset = np.array([row, column]) - np.array(fused.shape) // 2
refined_offset = np.array(locate_peak(view.fused.copy(), True))
assert_close("our offset and the package's, within half a cell", cell_offset, refined_offset, 0.5)

cell_size = np.array([view.window.height, view.window.width]) / fused.shape
print("our (dy, dx) in pixels:", (cell_offset * cell_size).round(1))
print("the package's:         ", (refined_offset * cell_size).round(1))

# %% [markdown]
# They differ because the package uses *sub-cell interpolation*. Along each axis it fits a parabola
# through the peak and its two neighbors, which is exercise 6.2.
#
# ## A case that reliability decides
#
# In the frame above, every peak is below its node's reliability, so the weights depend on the peaks
# alone. Reliability matters only for a node whose peak exceeds it. We can simulate that.
#
# A synthetic occluder covers the man in frames 13 to 28. We set $\theta = 0$ and a high $\eta$, so
# four nodes are trained on the occluder, and three older ones on the man. In frame 29 he moves left
# and the occluder moves right.
#
# > **Predict.** The occluder's nodes are the majority, and their mean peak is higher. Where does
# > the box go?
#
# **Try it.** Clear the checkbox, and watch the weights, the fused map and the white box.

# %%
separation_clip = make_separation_clip(clip, start_frame=13, end_frame=29)
separation_run = record_run(separation_clip, threshold=0, learning_rate=0.3)
widgets.explore_reliability(separation_run, frame=29)

# %% [markdown]
# <details><summary>Answer</summary>
#
# To the man. The occluder's nodes descend from a low edge score, so Eq. 10 limits their
# unnormalized weights to about 0.2. Without that limit they dominate, and the white box goes to the
# occluder.
#
# </details>

# %% [markdown]
# ## Ablate the nodes
#
# **Try it on your clip.** An *ablation* removes a component to measure its effect. Each checkbox is
# one node, by age. Clear some, and Eqs. 10 to 12 are recomputed from the others. The white box is
# their estimate for this one step; the recording itself does not change.

# %%
widgets.explore_fusion(record_run(user_clip))

# %% [markdown]
# - The animation opens at the frame in which the nodes disagree most. Select only the newest node,
#   then only the oldest. What does each one find?
# - Go to a frame with one clear peak, and select a single node. How much does the estimate change?
# - Go to frame 15. The root has reliability 1: why does it not get most of the weight?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - Each finds the position that is most similar to its own template. A new node may have been
#   trained on an occluder, and an old one on an outdated pose.
# - By less than a cell, as a rule. The templates are highly correlated.
# - Eq. 10 takes the minimum of reliability and peak, so the root's peak limits its weight. In the
#   bundled clip, that peak is the lowest of all.
#
# </details>

# %% [markdown]
# ## Where it fails
#
# An ensemble helps only if its members' errors are not strongly *correlated*. On the bundled clip
# the nodes rarely disagree:

# %%
min_weights, max_weights = np.transpose([(v.weights.min(), v.weights.max()) for v in run.views])

figure, (upper, lower) = create_figure(1, 2, height=4, sharex=True)
upper.fill_between(
    range(len(clip)), min_weights, max_weights, alpha=0.4, label="range of the weights"
)
upper.plot([1 / len(v.weights) for v in run.views], "k:", label="uniform weights")
upper.set(ylabel="weight")
upper.legend()
lower.plot(run.peak_spread)
lower.set(xlabel="frame", ylabel="spread of the nodes'\npeaks, in cells")
print(f"In {np.mean(run.peak_spread < 1):.0%} of the frames, the nodes agree to within a cell.")
figure

# %% [markdown]
# In most frames the weights are nearly uniform and the nodes agree. They were trained a few frames
# apart from common ancestors, and many have inherited the same reliability. So fusion matters in
# only a few frames, and when one node drifts, its descendants tend to drift with it. Keep that in
# mind when you read the scores in the next lesson.
#
# ## Exercises
#
# **6.1** Implement the alternative that Eq. 11 avoids: return the weighted mean `(row, column)` of
# the nodes' peak positions. `responses` has the shape `(nodes, rows, columns)`, and `weights` sums
# to 1.


# %%
def compute_mean_position(responses, weights): ...


check("mean-position", compute_mean_position)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_mean_position(responses, weights):
#     positions = [divmod(response.argmax(), response.shape[1]) for response in responses]
#     return weights @ np.array(positions)
# ```
#
# </details>

# %% [markdown]
# **6.2** A response has the values `before`, `peak` and `after` at the offsets −1, 0 and 1. Return
# the offset of the vertex of the parabola through them.


# %%
def interpolate_peak(before, peak, after): ...


check("eq12", interpolate_peak)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def interpolate_peak(before, peak, after):
#     return (after - before) / (2 * (2 * peak - before - after))
# ```
#
# </details>

# %% [markdown]
# **Next:** you have now built all of the paper's Algorithm 1. [Lesson 7](7-benchmarks.ipynb)
# evaluates it.
