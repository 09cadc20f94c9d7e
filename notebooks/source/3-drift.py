# %% [markdown]
# # 3. Model drift
#
# **The target changes, so the filter must be updated. But where do the labels come from?**
#
# From the tracker itself. After the first frame, its only training data are its own estimates: it
# crops what it has just found, labels that as the target, and trains on it. This is
# *self-training*, and this lesson shows how it goes wrong. That is the problem that the tree is
# meant to solve.
#
# Choose **Run > Run All Cells** to activate the widgets.

# %%
import numpy as np

from tgmcf.teaching import (
    ONE_FILTER,
    assert_close,
    check,
    choose_clip,
    create_figure,
    figures,
    load_clip,
    record_run,
    widgets,
)

clip = load_clip()  # the bundled clip, which the text describes
user_clip = choose_clip()  # for the experiments on your clip

# %% [markdown]
# ## The exponential moving average
#
# The usual *model update* is an *exponential moving average* (EMA). It moves the template a little
# toward the newest sample, $x_t$:
#
# $$
# \text{template} \leftarrow (1 - \eta)\,\text{template} + \eta\, x_t
# $$
#
# The *learning rate* $\eta$ lies between 0, no update, and 1, only the last frame. The same rule is
# the paper's Eq. 8.
#
# `ONE_FILTER` holds the settings that replace the tree of `tgmcf` by a single filter. We can
# reproduce that tracker's peaks. `run.compute_response` is lesson 2: it solves for $\alpha$ and
# returns the response map of a frame. `run.samples[t]` holds the features of frame `t`, centered on
# the estimated position.

# %%
rate = 0.1
run = record_run(clip, **ONE_FILTER, learning_rate=rate)

template, peaks = run.samples[0], []
for t in range(1, len(clip)):
    peaks.append(run.compute_response(template, t).max())  # detect
    template = (1 - rate) * template + rate * run.samples[t]  # update, whatever was detected

assert_close("our peaks and the tracker's", peaks, run.peaks[1:], tolerance=0.02)

# %% [markdown]
# The update is unconditional: the loop has no `if`. A frame in which the target is occluded gets
# the same weight as any other.
#
# > **Predict.** The sign occludes the man, and the peak falls. Suppose that the box stays on the
# > sign. Will the peak stay low?
#
# **Try it.** HOG features are hard to read, so *Template* shows the same moving average of the
# pixels. Scrub from the start, and watch the sign replace the man.

# %%
widgets.explore_drift(clip)

# %% [markdown]
# <details><summary>Answer</summary>
#
# No. The template adapts to the sign, and the peak rises again.
#
# </details>

# %% [markdown]
# This is *model drift*, a positive feedback loop. A slightly wrong box puts some of the sign into
# the template. The sign then matches better, which makes the next box more wrong. Soon the peak is
# higher than in any frame since the first, because the sign does not deform. **A high peak means
# that the search window matches the template, not that the template is right.**
#
# The peak even exceeds 1, since a response is not a probability. The filter is trained to give 1 on
# its template, an average in which the sign is still faint. The sign itself has stronger gradients
# than that average.
#
# - Set $\eta$ to 0, so that the template stays that of frame 0. How high is the peak, and where
#   does the box end?
# - Set $\eta$ to 1, so that only the last frame counts. Does the box reach the sign? Does the peak
#   show when the man is lost?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - Below 0.5 from frame 3 on, since his pose changes with every step. The box loses him at the
#   sign.
# - No, and no. Each small error becomes part of the next template, and the box slides onto the
#   background. In this *gradual drift* the peak does not fall: it is higher on the background than
#   it was on the man.
#
# </details>

# %% [markdown]
# ## The weight of an occlusion
#
# Unroll the moving average, and a sample that is $k$ frames old has the weight $\eta\,(1-\eta)^k$.
# The sum of the weights of consecutive occluded frames shows how soon an occluder dominates the
# template:

# %%
figure, axes = create_figure(height=2.6)
for eta in (0.02, 0.1, 0.3):
    occluded_weights = np.zeros(101)
    for t in range(100):
        occluded_weights[t + 1] = (1 - eta) * occluded_weights[t] + eta
    axes.plot(occluded_weights, label=f"η = {eta}")
axes.set(
    xlabel="duration of the occlusion, in frames", ylabel="total weight of\nthe occluded frames"
)
axes.legend()
figure

# %% [markdown]
# ## Where it fails: the stability–plasticity dilemma
#
# Should $\eta$ be small, then? Here are two clips that are simulated from the first frame. In both
# the target's center is static, so any motion of the box is an error. In one, a synthetic occluder
# crosses the target. In the other, the image slowly rotates.
#
# > **Predict.** Sketch the final error against $\eta$ for each clip.

# %%
from tgmcf.teaching.synthetic_clips import make_occlusion_clip, make_rotation_clip

test_clips = [make_occlusion_clip(clip), make_rotation_clip(clip)]
figures.plot_learning_rate_tradeoff(test_clips, rates=[0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5])

# %% [markdown]
# <details><summary>Answer</summary>
#
# The curves cross. Up to $\eta = 0.02$ the filter ignores the occluder, and from 0.05 on it adapts
# to the occluder and follows it. The rotation needs a high rate. None of these rates keeps both
# errors below 10 pixels.
#
# </details>

# %% [markdown]
# This is the *stability–plasticity dilemma*. One rate must serve both cases, because a moving
# average cannot distinguish a change of the target's appearance from an occlusion. And once a bad
# sample is in the average, there is no earlier template to return to.
#
# That suggests two remedies, and TGMCF uses both:
#
# 1. **A conditional update:** score the samples before training on them.
# 2. **An ensemble:** keep several filters from different times, and never modify one.
#
# Here is the tree beside the single filter, at the same learning rate:

# %%
tree_run = record_run(clip, learning_rate=rate)
figures.plot_keyframes({"one filter": run, "the tree": tree_run})

# %% [markdown]
# The tree keeps the man. But one clip proves little, and this one was chosen for its occlusion.
# Lesson 7 measures how much the tree helps on average.
#
# **Try it on your clip.**

# %%
widgets.explore_drift(user_clip)

# %% [markdown]
# - Is there a rate at which one filter tracks the target to the end? Do the neighboring rates work
#   too?
# - If the box leaves the target, could you tell so from the peak alone?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - That depends on the clip. If one rate works and its neighbors do not, choosing it overfits this
#   clip, and will not generalize to another.
# - Not reliably. An abrupt occlusion makes the peak dip until the template has adapted, as at
#   $\eta = 0.1$ in the bundled clip. In gradual drift, as at $\eta = 1$, the peak can rise instead.
#
# </details>

# %% [markdown]
# ## Exercises
#
# **3.1** The first frame is the only sample with a ground-truth label. What is its weight in the
# template after `update_count` updates?


# %%
def compute_first_frame_weight(rate, update_count): ...


check("first-frame-weight", compute_first_frame_weight)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_first_frame_weight(rate, update_count):
#     return (1 - rate) ** update_count
# ```
#
# </details>

# %% [markdown]
# **3.2** Return the *half-life* of the moving average: the number of updates after which that
# weight is ½. For $\eta = 0.02$, how many seconds is that at 30 frames a second?


# %%
def compute_half_life(rate): ...


check("half-life", compute_half_life)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_half_life(rate):
#     return np.log(0.5) / np.log(1 - rate)  # 34 frames for 0.02: about a second
# ```
#
# </details>

# %% [markdown]
# **Next:** [lesson 4](4-the-tree.ipynb) adds the missing `if`.
