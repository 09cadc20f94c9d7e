# %% [markdown]
# # 0. Track something
#
# **You are given one bounding box in one frame. Can you find the same object in every later
# frame?**
#
# This is *single-object tracking*, and the tracker of this course is *model-free*: it has no
# pretrained model of people or cars. It learns the target's appearance from the first box, and then
# from its own estimates. The course builds that tracker, TGMCF, equation by equation. You need
# NumPy and some linear algebra.
#
# | Lesson | Topics | Equations |
# |---|---|---|
# | 0 | The tracking pipeline | |
# | [1](1-ridge-regression.ipynb) | Ridge regression, circulant matrices, the DFT | 1 |
# | [2](2-kernel-and-response.ipynb) | HOG, the cosine window, the dual form, the kernel trick | 2 |
# | [3](3-drift.ipynb) | The exponential moving average and model drift | |
# | [4](4-the-tree.ipynb) | Edge scores, reliability and parent selection | 3–7 |
# | [5](5-training-a-node.ipynb) | The model update along a branch | 8 |
# | [6](6-fusion.ipynb) | Ensembles: the weighted sum of response maps | 9–12 |
# | [7](7-benchmarks.ipynb) | IoU, success plots, ablation and the bootstrap | 13–14 |
# | [8](8-your-own-filter.ipynb) | A MOSSE filter, failure detection and ROC curves | |
#
# The equations have the numbers of the paper: Q. Liu et al.,
# [*TGMCF: A Tree-Guided Multi-Modality Correlation Filter for Visual Tracking*](https://doi.org/10.1109/ACCESS.2019.2943917),
# IEEE Access 7, 2019.
#
# Choose **Run > Run All Cells** to activate the widgets. The first run compiles the tracker, so it
# takes longer.

# %%
import numpy as np

import tgmcf
from tgmcf.teaching import (
    animations,
    assert_close,
    check,
    choose_clip,
    figures,
    load_clip,
    record_run,
    widgets,
)

clip = load_clip()  # the bundled clip, which the text describes
user_clip = choose_clip()  # for the experiments on your clip

# %% [markdown]
# The demonstrations always use the bundled clip, in which a man walks behind a signpost. (It is
# footage from PETS 2009, recorded by the University of Reading, and is not under this project's MIT
# license.) The bar above selects **your clip**, for the experiments of all lessons: the same one,
# an OTB or VOT sequence, or your own video.

# %%
animations.animate_first_frame(clip).render_frame()

# %% [markdown]
# ## The task
#
# A tracker has two methods. `init` takes the first frame and the box, as `(x, y, width, height)` in
# pixels from the top left. `update` takes the next frame and returns an estimate of the box.
#
# > **Predict.** The man is about to pass other people, and then to be *occluded* (hidden) by the
# > sign. Where will the box be in the last frame?

# %%
tracker = tgmcf.create("tgmcf")
tracker.init(clip.frames[0], clip.box)
boxes = [clip.box] + [tracker.update(frame).box for frame in clip.frames[1:]]

print("first box", np.round(boxes[0]))
print("last box ", np.round(boxes[-1]))

# %% [markdown]
# `record_run` runs the same loop, and stores the intermediate values of each step. The later
# lessons inspect such recordings.

# %%
run = record_run(clip, "tgmcf")
assert_close("our loop and the recording", boxes, run.boxes)
figures.plot_keyframes({"tgmcf": run})

# %% [markdown]
# <details><summary>Answer</summary>
#
# On the man, far to the right. The tracker recovers him when he emerges from behind the sign.
#
# </details>

# %% [markdown]
# ## The pipeline
#
# The tracker runs the same five stages in every frame:
#
# 1. It assumes that the motion between frames is small, and searches only **around the last box**.
# 2. It crops that region, the **search window**.
# 3. It converts the pixels to **HOG features**, which describe image gradients (lesson 2).
# 4. It evaluates several **correlation filters**, each trained on the target's appearance at an
#    earlier time. Each scores every position in the search window, which gives a **response map**
#    that is high where the target may be (lessons 1 and 2).
# 5. It **fuses** the maps by a weighted sum, and moves the box to the maximum, the **peak** (lesson
#    6).
#
# Every few frames it also considers adding a filter for the target's current appearance. Each new
# filter is derived from an earlier one, so the filters are the *nodes* of a *tree* (lessons 4 and
# 5).

# %%
animations.animate_pipeline(run).render_frame()

# %% [markdown]
# **Try it on your clip.** Drag a box around anything in frame 0, then move the slider or press
# *Play*.

# %%
widgets.explore_pipeline(user_clip)

# %% [markdown]
# - Go to the frame with the lowest peak. What is happening to the target, and to the response maps?
# - Make the box much larger than the target, and then much smaller. What happens?
# - Track a region of static background. Does a high peak mean that an object was found?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - Typical causes are occlusion, motion blur and a fast change of appearance. In the bundled clip
#   the man is behind the sign, and every node's peak is low.
# - A large box is mostly background, so it tends to stay with the background. A small box has a
#   small search window, which a fast target leaves. In the bundled clip, both three times the size
#   and a quarter of it lose the man.
# - No. It means that the search window is similar to the filters' *templates*, their stored
#   appearance, whatever those contain.
#
# </details>

# %% [markdown]
# ## Where it fails
#
# Small motion is an assumption. *Temporal subsampling*, which skips frames, violates it:

# %%
from tgmcf.teaching import Clip, Recording

frame_step = 8
subsampled_clip = Clip("subsampled", clip.frames[::frame_step], clip.box)
subsampled_run = record_run(subsampled_clip)
full_run = Recording(subsampled_clip, run.settings, run.views[::frame_step])

distance = np.hypot(*(subsampled_run.boxes[-1] - full_run.boxes[-1])[:2])
print(f"The two runs end {distance:.0f} pixels apart.")
runs = {"tracking every frame": full_run, f"tracking one in {frame_step}": subsampled_run}
figures.plot_keyframes(runs, frames=[0, 1, 2])

# %% [markdown]
# Once the target is outside the search window, none of the five stages can find it: that needs
# *re-detection* in a larger region. The tracker still returns a box in every frame, since every
# response map has a maximum.
#
# ## Exercises
#
# Replace the `...` and run the cell. `check` tests your function and gives a hint.
#
# **0.1** Return the center `(x, y)` of a box.


# %%
def get_center(box): ...


check("center", get_center)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def get_center(box):
#     x, y, width, height = box
#     return x + width / 2, y + height / 2
# ```
#
# </details>

# %% [markdown]
# **0.2** The search window has the box's center, and is `1 + padding` times as wide and as high.
# Return it as `(x, y, width, height)`.


# %%
def get_search_window(box, padding): ...


check("window", get_search_window)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def get_search_window(box, padding):
#     x, y, width, height = box
#     left, top = x - padding * width / 2, y - padding * height / 2
#     return left, top, (1 + padding) * width, (1 + padding) * height
# ```
#
# </details>

# %% [markdown]
# **Next:** stage 4 needs a filter, and there is only one image to train it on.
# [Lesson 1](1-ridge-regression.ipynb) shows why that is enough.
