# %% [markdown]
# # 4. The tree: edge scores and reliability (Eqs. 3–7)
#
# **Without ground truth, how can a tracker distinguish a good training sample from a bad one?**
#
# It can score the sample with its existing filters. TGMCF collects $M$ frames into a *frameset*,
# the *candidate* for a new filter, or *node*. The candidate is accepted only if a reliable node
# gives it a high score, and that node becomes its *parent*. The first node, the *root*, is trained
# on the initial box, so every node descends from the one sample with a ground-truth label. In this
# lesson an *edge* is a link from a parent to a child, not an image edge.
#
# Choose **Run > Run All Cells** to activate the widgets.

# %%
import numpy as np

from tgmcf.teaching import (
    animations,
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
run = record_run(clip, ties="oldest")
M, theta, x = run.settings.frames_per_node, run.settings.threshold, run.settings.top_values
print(f"M = {M} frames per frameset, N = {run.settings.max_nodes} nodes, θ = {theta}, x = {x}")

# %% [markdown]
# ## The edge score
#
# Every node $u$ has already computed a response map for every frame $t$ of the frameset. Its *frame
# score* is the mean of the map's $x$ highest values $g_t^i$. With $x = 1$, that is the peak.
#
# $$
# \delta_{u \to t} = \frac{1}{x} \sum_{i=1}^{x} g_t^i \qquad \text{(Eq. 4)}
# $$
#
# The *edge score* from $u$ to the candidate $v$ is the mean over the candidate's frames $F_v$. It
# measures how well $u$ recognizes those frames:
#
# $$
# S(u, v) = \frac{1}{\lvert F_v \rvert} \sum_{t \in F_v} \delta_{u \to t} \qquad \text{(Eq. 3)}
# $$
#
# We recompute one of the tracker's decisions: the one on the least reliable frameset.
#
# *The paper's wording of Eq. 4 could also mean the $x$ best maps. But then the score would not
# depend on $u$, so we read it as above.*

# %%
view = min(run.decisions, key=lambda view: view.decision.reliability)
frames = run.get_frameset(view.frame_index)

responses = np.array([run.views[t].responses for t in frames])  # frame, node, row, column
values = np.sort(responses.reshape(M, len(view.voters), -1))  # voters: the evaluated nodes
frame_scores = values[..., -x:].mean(axis=-1)  # Eq. 4
edge_scores = frame_scores.mean(axis=0)  # Eq. 3

assert_close("our edge scores and the tracker's", edge_scores, view.decision.edge_scores)
figures.plot_keyframes({"the frameset": run}, frames)

# %% [markdown]
# ## Reliability: the bottleneck of a path
#
# A high edge score is not enough: lesson 3's drifted filter would give the sign a very high one. So
# each node has a *reliability* $\lambda$ (unrelated to the $\lambda$ of Eq. 1), which cannot exceed
# that of its parent $p_v$:
#
# $$
# \lambda_v = \min\big(S(p_v, v),\; \lambda_{p_v}\big) \qquad \text{(Eq. 5)}
# $$
#
# The root has reliability 1. Unroll the recursion, and $\lambda_v$ is the lowest edge score on the
# path from the root to $v$. Graph theory calls this the path's *bottleneck*: a chain is as strong
# as its weakest link.
#
# A candidate $z$ considers every *active* node $v \in V_+$ as its parent. Its *candidate
# reliability* under $v$ is the reliability that it would get as a child of $v$, and the highest one
# selects the parent:
#
# $$
# \lambda_z^v = \min\big(S(v, z),\; \lambda_v\big) \qquad \text{(Eq. 7)}
# $$
#
# $$
# p_z = \arg\max_{v \in V_+} \lambda_z^v \qquad \text{(Eq. 6)}
# $$
#
# If even that is below the *threshold* $\theta$, the candidate is rejected and no filter is
# trained. Otherwise it joins the tree, and if there are now more than $N$ active nodes, the oldest
# is *evicted*.
#
# > **Predict.** Node A has reliability 0.3 and an edge score of 0.9 to the candidate. Node B has
# > reliability 0.6 and an edge score of 0.5. Which becomes the parent?

# %%
reliabilities = np.array([node.reliability for node in view.voters])
candidate_reliabilities = np.minimum(edge_scores, reliabilities)  # Eq. 7
parent_index = candidate_reliabilities.argmax()  # Eq. 6
reliability = candidate_reliabilities[parent_index]
is_accepted = reliability >= theta

node_ids = [node.id for node in view.voters]
actual = [node_ids[parent_index], reliability, is_accepted]
expected = [view.decision.parent_id, view.decision.reliability, view.decision.accepted]
assert_close("our decision and the tracker's", actual, expected)

outcome = "accepted" if is_accepted else "rejected"
print(f"The highest candidate reliability is {reliability:.3f}: {outcome} at θ = {theta}.")
figures.format_table(
    ["node", "edge score (Eq. 3)", "node reliability (Eq. 5)", "candidate reliability (Eq. 7)"],
    zip(node_ids, edge_scores, reliabilities, candidate_reliabilities, strict=True),
)

# %% [markdown]
# <details><summary>Answer</summary>
#
# B. The candidate reliability is 0.5 under B, and only 0.3 under A.
#
# </details>

# %% [markdown]
# Exact ties are common, because a child often inherits its parent's reliability. The paper gives no
# *tie-breaking rule*. Here the oldest of the tied nodes becomes the parent, which is what `argmax`
# returns.
#
# ## The whole tree
#
# This is the tree at the last frame. Each frameset is drawn at its frame index, with an edge that
# leads left and then up to its parent. Evicted nodes are gray, and a cross marks a rejected
# candidate. The bars show the latest decision, and *tie* marks the nodes that tie exactly with the
# parent.

# %%
animations.animate_tree(run).render_frame(len(clip) - 1)

# %% [markdown]
# The frameset behind the sign was rejected. A frameset need not descend from the one just before
# it, so the tree *branches*: no later node descends from the occluded frames.
#
# **Try it on your clip.** Scrub from frame 0, and watch the tree grow.

# %%
widgets.explore_tree(user_clip)

# %% [markdown]
# - Raise $\theta$ in small steps. Which framesets are rejected first?
# - Set $\theta$ to 0, so that every candidate is accepted. Does the least reliable node get
#   children?
# - Now set $N$ to 1 as well. What is the only possible parent, and what happens to the reliability?
# - Reset both, and set $M$ to 12. Can a frameset with a short occlusion be accepted?
# - Raise $x$. Why do the scores fall, and how must $\theta$ change?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - Those with the lowest reliability, the number above each thumbnail: there the target is
#   occluded, changes most, or has been lost. A long series of equal numbers is inherited from one
#   ancestor, by Eq. 5, and does not rank those framesets.
# - Only if no other node gives a higher candidate reliability. In the bundled clip, the node behind
#   the sign stays a *leaf*.
# - The previous node. The tree is a path, and the reliability stays at the lowest edge score so
#   far.
# - Yes. Eq. 3 is a mean, so many good frames outweigh a few bad ones, and Eq. 8 trains on them all.
#   In the bundled clip, the frameset behind the sign is now accepted.
# - The mean includes the lower values around the peak, so $\theta$ must be lowered too.
#
# </details>

# %% [markdown]
# ## Where it fails
#
# By Eq. 5, reliability is *non-increasing* along a path. So the highest reliability in the tree is
# non-increasing over time: once the most reliable node is evicted, no later node can reach its
# value. A high threshold prevents that only by rejecting real changes of appearance too, and then
# the tree is never updated.

# %%
figure, axes = create_figure(height=2.8)
for threshold, style in ((theta, "-"), (0.95, "--")):
    trial = record_run(clip, threshold=threshold)
    highest = [max(node.reliability for node in view.nodes) for view in trial.views]
    label = f"θ = {threshold}: {len(trial.nodes) - 1} of {len(trial.decisions)} framesets accepted"
    axes.plot(highest, style, label=label)
axes.set(xlabel="frame", ylabel="highest reliability\nin the tree", ylim=(0, 1.05))
axes.legend(loc="lower left")
figure

# %% [markdown]
# The test also cannot detect gradual drift. It compares a candidate only with the active nodes,
# which are recent, so a change that is slow enough has a high edge score at every step.
#
# ## Exercises
#
# **4.1** In a frameset, visible frames have the frame score `visible_score` and occluded frames the
# lower `occluded_score`. The threshold lies between the two. Return the largest number of occluded
# frames for which the edge score (Eq. 3) still reaches the threshold.


# %%
def count_tolerated_frames(frameset_size, visible_score, occluded_score, threshold): ...


check("eq3", count_tolerated_frames)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def count_tolerated_frames(frameset_size, visible_score, occluded_score, threshold):
#     return int(frameset_size * (visible_score - threshold) / (visible_score - occluded_score))
# ```
#
# </details>

# %% [markdown]
# **4.2** Given the edge scores along a path from the root, all below 1, return the reliability of
# each node after the root (Eq. 5).


# %%
def compute_path_reliabilities(edge_scores): ...


check("eq5", compute_path_reliabilities)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_path_reliabilities(edge_scores):
#     return np.minimum.accumulate(edge_scores)
# ```
#
# </details>

# %% [markdown]
# **4.3** Try another tie-breaking rule. Given an edge score and a reliability for each node, return
# the index of the parent (Eqs. 6 and 7). Among tied nodes, select the one with the highest edge
# score.


# %%
def select_parent(edge_scores, reliabilities): ...


check("eq6", select_parent)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def select_parent(edge_scores, reliabilities):
#     candidates = np.minimum(edge_scores, reliabilities)
#     return np.where(candidates == candidates.max(), edge_scores, -np.inf).argmax()
# ```
#
# </details>

# %% [markdown]
# **Next:** a candidate has been accepted and has a parent. [Lesson 5](5-training-a-node.ipynb)
# trains its filter.
