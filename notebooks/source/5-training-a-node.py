# %% [markdown]
# # 5. Training a node (Eq. 8)
#
# **A new node has only a few frames. How does it get a good filter from so little data?**
#
# By a *warm start*: the child is initialized with a copy of its parent's template, and then updated
# with the new frames. The parent is not modified, so a bad child leaves the existing filters
# intact.
#
# Choose **Run > Run All Cells** to activate the widgets.

# %%
import numpy as np

from tgmcf.teaching import (
    assert_close,
    check,
    choose_clip,
    create_figure,
    figures,
    load_clip,
    record_run,
    templates,
    widgets,
)

clip = load_clip()  # the bundled clip, which the text describes
user_clip = choose_clip()  # for the experiments on your clip

# %% [markdown]
# ## The moving average along a branch
#
# The update is lesson 3's exponential moving average. The model $mf$ starts as the parent's. It is
# updated with each frame of the parent's frameset $F_p$, and then with each frame of the child's,
# $F_z$:
#
# $$
# mf \leftarrow (1 - \eta)\, mf + \eta\, f_t, \qquad t \in F_{p} \cup F_{z} \qquad \text{(Eq. 8)}
# $$
#
# Here $f_t$ holds the features of frame $t$, centered on the target.
#
# *The paper leaves three things open. It gives no $\eta$. Its text updates the parent, whereas its
# Algorithm 1 updates the child; we follow the algorithm. And it does not say which quantities are
# averaged: here we average the template, and solve Eq. 1 again for the dual coefficients.*
#
# That is enough to reconstruct every node of a recording. We set the threshold to 0, so that the
# tree contains bad nodes too.

# %%
run = record_run(clip, threshold=0, replay_parent=True, blend_coefficients=False)
eta = run.settings.learning_rate

node_templates = {0: run.samples[0]}
for node in list(run.nodes.values())[1:]:
    parent = run.nodes[node.parent_id]
    template = node_templates[parent.id]
    for t in [*parent.frames, *node.frames]:
        template = (1 - eta) * template + eta * run.samples[t]  # Eq. 8
    node_templates[node.id] = template

view = run.views[-1]
actual = [run.compute_response(node_templates[node.id], view.frame_index) for node in view.voters]
assert_close("our responses to the last frame, and the tracker's", actual, view.responses, 0.02)

# %% [markdown]
# ## A template is a weighted sum of frames
#
# Eq. 8 is linear, so each template is a *convex combination* of past frames: a weighted sum whose
# weights are non-negative and sum to 1. Each row below holds the weights of one node.
#
# > **Predict.** In a single filter, every past frame has a nonzero weight. Is that true of a node?

# %%
weights = np.array([templates.compute_frame_weights(run, node_id) for node_id in run.nodes])
assert_close("the sum of each node's weights, and 1", weights.sum(axis=1), np.ones(len(weights)))

figure, axes = create_figure(height=3.4)
image = axes.imshow(np.where(weights > 0, weights, np.nan), norm="log", aspect="auto")
axes.set(xlabel="frame", ylabel="node", yticks=list(run.nodes)[::2])
figure.colorbar(image, label="weight in the template (white: 0)")
figure

# %% [markdown]
# <details><summary>Answer</summary>
#
# No: only the frames on its path from the root have a nonzero weight.
#
# </details>

# %% [markdown]
# White gaps below the diagonal are framesets on other branches, which are not among the node's
# *ancestors*. That is the benefit of a tree: a bad frameset can be excluded from all later filters,
# even after it was accepted.
#
# Note the first column too. The initial frame has the largest single weight in every node of this
# clip.
#
# ## Choose the parent and the rate
#
# **Try it on your clip.** Here the last frameset is trained under any parent that you select. As in
# lesson 3, the images show the weighted sum of the pixels. At first the parent is the root, whose
# template is frame 0. If the tracker has lost your target by then, the newest sample shows
# background.

# %%
user_run = record_run(user_clip, threshold=0)
frameset_ends = [v.frame_index for v in user_run.decisions if v.frame_index < len(user_clip) - 1]
widgets.explore_node_training(user_run, last_frame=frameset_ends[-1])

# %% [markdown]
# - Raise $\eta$ to 1. What is the parent's weight? Is a high peak on the very next frame a good
#   reason to choose that rate?
# - Reset $\eta$, and select a late parent. What is sharp in its image, and what is blurred? Why?
# - At which $\eta$ do the updates have half of the weight? Exercise 5.2 gives the formula.

# %% [markdown]
# <details><summary>Answers</summary>
#
# - Zero: the template is the last frame alone. Its peak on the next frame only shows how
#   similar those two frames are, and such a filter drifts as in lesson 3.
# - The samples are centered on the box. Whatever keeps its position and shape there stays sharp,
#   such as a torso. Moving legs and a passing background are blurred.
# - At about 0.08, with eight updates. Under the root, whose frameset is one frame, there are five
#   updates and it is 0.13.
#
# </details>

# %% [markdown]
# ## Where it fails
#
# Eq. 8 does not test its samples. Here it trains on the least reliable frameset, with a high rate:

# %%
worst = min(run.decisions, key=lambda view: view.decision.reliability)
figures.plot_node_training(run, worst.frame_index, worst.decision.parent_id, rate=0.3)

# %% [markdown]
# The occluder is now in the child's template, and the child has a higher peak on the next frame
# than its parent. Only its low reliability marks it as suspect. The next lesson
# simulates a case in which that decides the result, and measures how rarely the nodes disagree.
#
# A small $\eta$ has the opposite problem. Each child is then nearly its parent, and the *ensemble*
# of $N$ filters has little *diversity*:

# %%
oldest, newest = (node_templates[node.id].ravel() for node in (view.voters[0], view.voters[-1]))
correlation = np.corrcoef(oldest, newest)[0, 1]
print(f"With η = {eta}, the oldest and newest templates have a correlation of {correlation:.2f}.")

# %% [markdown]
# ## Exercises
#
# **5.1** Unroll Eq. 8. Return the weights in the child's template after `sample_count` updates:
# first the parent's, then each sample's, from the oldest to the newest.


# %%
def compute_weights(rate, sample_count): ...


check("eq8", compute_weights)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_weights(rate, sample_count):
#     ages = np.arange(sample_count)[::-1]
#     return np.array([(1 - rate) ** sample_count, *(rate * (1 - rate) ** ages)])
# ```
#
# </details>

# %% [markdown]
# **5.2** Eq. 8 is linear, so a single update with a weighted mean of the samples gives the same
# template. Return the rate of that update: the total weight of the samples after `update_count`
# updates at `rate`.


# %%
def compute_equivalent_rate(rate, update_count): ...


check("eq8-at-once", compute_equivalent_rate)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_equivalent_rate(rate, update_count):
#     return 1 - (1 - rate) ** update_count
# ```
#
# </details>

# %% [markdown]
# **Next:** there are now several filters, and the tracker must return one box.
# [Lesson 6](6-fusion.ipynb) fuses their response maps.
