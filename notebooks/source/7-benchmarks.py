# %% [markdown]
# # 7. Benchmarks (Eqs. 13–14)
#
# **The tree got past the signpost. Does that make it a better tracker?**
#
# One clip cannot say. A *benchmark* is a set of videos with *ground truth*, a box that people have
# annotated in every frame, and a fixed *evaluation protocol*. The paper uses OTB, by Wu, Lim and
# Yang, and VOT, by Kristan et al.
#
# The bundled clip has no ground truth. This lesson uses up to three OTB sequences if your data
# directory has any; the bar below can download them. Otherwise it synthesizes four clips from one
# frame, as lesson 3 did.
#
# Choose **Run > Run All Cells** to activate the widgets.

# %%
from functools import partial

import numpy as np

import tgmcf
from tgmcf.evaluation import metrics
from tgmcf.teaching import assert_close, check, choose_clip, figures, scoring, widgets

targets = scoring.load_benchmark_targets(choose_clip())

# %% [markdown]
# ## Center error and IoU
#
# The *center error* is the Euclidean distance between the centers of the estimate and the ground
# truth:
#
# $$
# P = \lVert \text{center}_t - \text{center}_a \rVert \qquad \text{(Eq. 13)}
# $$
#
# The *intersection over union* (IoU), which OTB calls *overlap*, is the area that the boxes $r_t$
# and $r_a$ have in common, divided by the area that they cover together:
#
# $$
# S = \frac{\lvert r_t \cap r_a \rvert}{\lvert r_t \cup r_a \rvert} \qquad \text{(Eq. 14)}
# $$
#
# > **Predict.** A box is perfectly centered, but half as wide and half as high as the ground truth.
# > What is its IoU?

# %%
figures.plot_box_pairs(
    ground_truth=(0, 0, 40, 40),
    estimates={
        "Small offset": (5, 5, 40, 40),
        "Large offset": (20, 0, 40, 40),
        "Too small": (10, 10, 20, 20),
        "Too large": (-20, -20, 80, 80),
    },
)

# %% [markdown]
# <details><summary>Answer</summary>
#
# 0.25, although its center error is 0.
#
# </details>

# %% [markdown]
# The center error ignores size. The IoU does not, which counts against `tgmcf`: its box never
# changes size.
#
# ## Four trackers
#
# | Tracker | What it is |
# |---|---|
# | `kcf` | The paper's *baseline*: one filter, with KCF's original settings |
# | one filter | The *ablation* of the tree: `tgmcf` with a single filter, as in lesson 3 |
# | `tgmcf` | The paper's tracker |
# | `tgmcf-plus` | The same tree with a stronger filter; see the end of this lesson |
#
# Each is initialized with the ground truth of the first frame, and runs to the end without a reset.
# OTB calls this *one-pass evaluation* (OPE).
#
# **Try it.** Watch each sequence. Does the same tracker have the highest IoU in all of them?

# %%
results = scoring.run_trackers(targets, scoring.TRACKERS)
widgets.explore_trackers(results)

# %% [markdown]
# <details><summary>Answer</summary>
#
# That depends on the sequences: the table in the next section names the best tracker on each. Even
# a tracker that is best on all of them has only been tested on a few *attributes*, such as
# occlusion or scale variation.
#
# </details>

# %% [markdown]
# ## From frames to one number
#
# A frame is a *success* if its IoU exceeds a threshold. OTB's *success plot* shows the fraction of
# successful frames at the thresholds 0, 0.05, …, 1. The mean of those 21 values is the *area under
# the curve* (AUC). The *precision plot* does the same for the center error, and is reported at 20
# pixels.

# %%
target = targets[0]
boxes, ground_truth = results.get_boxes("tgmcf", target), scoring.get_ground_truth(target)

centers, true_centers = (b[:, :2] + b[:, 2:] / 2 for b in (boxes, ground_truth))
errors = np.linalg.norm(centers - true_centers, axis=1)  # Eq. 13
ious = metrics.overlap(boxes, ground_truth)  # Eq. 14 is exercise 7.1
auc = metrics.success_curve(ious).mean()  # exercise 7.2
precision = np.mean(errors <= 20)

score = results.compute_score("tgmcf", target)
# The toolkit has its own rules for frames that lack an annotation.
tolerance = 0.005 + np.mean(~(ground_truth >= 0).all(axis=1))
assert_close(
    "our scores and the OTB scorer's", [auc, precision], [score.auc, score.precision], tolerance
)

aucs = {
    name: np.array([results.compute_score(name, t).auc for t in targets]) for name in results.tracks
}
best_trackers = [max(aucs, key=lambda name: aucs[name][index]) for index in range(len(targets))]
rows = [[name, *values, values.mean()] for name, values in aucs.items()]
rows.append(["highest AUC", *best_trackers, max(aucs, key=lambda name: aucs[name].mean())])
figures.format_table(["AUC", *(t.name for t in targets), "mean"], rows)

# %% [markdown]
# **Try it.** These curves are the means over the sequences. Are there thresholds at which the
# ranking changes?

# %%
widgets.explore_benchmark_curves(results)

# %% [markdown]
# <details><summary>Answer</summary>
#
# Wherever two curves cross. A loose threshold measures *robustness*, whether the target is kept. A
# strict one measures *accuracy*, how well the box fits.
#
# </details>

# %% [markdown]
# ## A parameter sweep
#
# The paper chose its *hyperparameters* by varying one at a time on a single sequence, Tiger2, and
# plotting the mean center error and mean IoU (its Fig. 2). Here is such a sweep. Try `"max_nodes"`
# or `"threshold"` too, with suitable values.

# %%
setting, values = "padding", [0.6, 1.2, 1.8, 2.4, 3.0]
variants = {value: partial(tgmcf.create, "tgmcf", **{setting: value}) for value in values}
figures.plot_sweep(scoring.run_trackers(targets, variants), setting)

# %% [markdown]
# The sequences need not agree on the best value. A setting that is tuned on one sequence *overfits*
# it: the score there is an optimistic estimate of the score on *held-out* sequences.
#
# ## Where it fails: the variance of one run
#
# A tracker that loses the target usually fails in all later frames, and one pixel in the initial
# box can decide whether it does. OTB's *spatial robustness evaluation* (SRE) therefore runs twelve
# times, from shifted and scaled initial boxes.

# %%
pair = {name: scoring.TRACKERS[name] for name in ("one filter", "tgmcf")}
figures.plot_sre_scores(scoring.run_trackers(targets[:1], pair, protocol="sre"))

# %% [markdown]
# Compare the difference of the means with the spread of the dots before you believe it. VOT's
# supervised protocol treats the same problem differently: it resets a tracker after each failure,
# and reports the failure count and the mean IoU separately.
#
# ## What the paper claims, and what we measure
#
# The paper reports gains over KCF of 13.9% in success and 15.2% in precision on OTB-100, under SRE.
# We read these as points of the score. First, here are the gains in the runs above, sequence by
# sequence:

# %%
rows = []
for tracker, baseline in scoring.COMPARISONS:
    gains = 100 * (aucs[tracker] - aucs[baseline])
    rows.append(
        [f"{tracker} over {baseline}", *(f"{gain:+.1f}" for gain in [*gains, gains.mean()])]
    )

gains = 100 * (aucs["tgmcf"] - aucs["one filter"])
index = abs(gains).argmax()
print(f"Here the tree gains {gains.mean():+.1f} points over one filter.")
if len(targets) > 1:
    print(f"Without {targets[index].name}, it gains {np.delete(gains, index).mean():+.1f}.")
figures.format_table(["gain in points of AUC", *(t.name for t in targets), "mean"], rows)

# %% [markdown]
# One sequence can dominate the mean of so few, and among the synthetic clips, Occlusion was built
# to defeat a single filter. The project's own measurements come with the course: one pass over 36
# OTB targets and 35 from other benchmarks, each from three slightly different initial boxes.

# %%
rows = [["TGMCF over KCF, in the paper", "+13.9 (on 100)", "", ""]]
for tracker, baseline in scoring.COMPARISONS:
    otb_gain = np.mean([*scoring.get_measured_gains(tracker, baseline, "otb").values()])
    gains = np.array([*scoring.get_measured_gains(tracker, baseline).values()])
    interval = "{:+.1f} to {:+.1f}".format(*metrics.compute_bootstrap_interval(gains))
    rows.append(
        [f"{tracker} over {baseline}", f"{otb_gain:+.1f}", f"{gains.mean():+.1f}", interval]
    )

header = ["gain in points of AUC", "36 OTB targets", "all 71", "its 95% confidence interval"]
figures.format_table(header, rows)

# %% [markdown]
# **On our 71 targets, the paper's gain does not reproduce.** The confidence interval of `tgmcf`
# over `kcf` ends well below 13.9 points, and that of `tgmcf` over one filter includes 0. Lessons 5
# and 6 suggest why: the nodes are nearly the same filter. It is also possible that the authors
# resolved the paper's ambiguities differently than we did. The largest gain is that of
# `tgmcf-plus`, but it was tuned on these targets, so the estimate is optimistic.
#
# `tgmcf` differs from `kcf` in its search window and its sub-cell interpolation as well as in its
# tree. These *confound* that comparison, and only the ablation isolates the tree. Look for the
# ablation whenever a new method is said to beat a baseline.
#
# ## Sampling error and the bootstrap
#
# > **Predict.** You test the tree on three targets, drawn at random from the 71. How often will you
# > conclude that it does harm? Could you find the paper's 14 points?
#
# **Try it.** The targets are drawn by *sampling with replacement*, so one can occur twice in a
# sample. On the left is the gain on each target, with one sample marked. On the right is the
# *sampling distribution* of the mean: what 2,000 researchers would report, each from a different
# sample. Look at a few samples, and then raise the sample size.

# %%
widgets.explore_bootstrap()

# %% [markdown]
# <details><summary>Answer</summary>
#
# About half of the samples show a loss, and a few percent reach 14 points. On most targets the tree
# changes the AUC by less than 2 points. On a few it decides whether the target is lost, and those
# *outliers* dominate a small sample. The *standard error* shrinks only with the square root of the
# sample size. Sampling 71 of the 71 with replacement is the *bootstrap*, which gave the table's
# confidence intervals.
#
# </details>

# %% [markdown]
# ## What `tgmcf-plus` adds
#
# The paper ends by proposing to put better filters into the tree. Each addition addresses a failure
# that you have seen:
#
# | Failure | `tgmcf-plus` has |
# |---|---|
# | More padding extends the search range, but puts background into the template (lesson 2) | A linear filter with a spatial constraint to the target, and temporal regularization toward its parent |
# | HOG features change with the pose (lessons 2 and 3) | Color names beside HOG, and a color histogram |
# | The nodes are highly correlated, and the root is evicted (lessons 4 to 6) | Eviction that spreads the nodes over time, and keeps the root |
# | An occluder enters the template, or the target leaves the search window (lessons 0 and 3) | Re-detection while the reliability score is low, and a rollback of the nodes trained in that interval |
# | A distractor gives a high peak (lesson 2) | A Kalman filter that gates the peaks, and tracks of the other peaks |
# | A box of fixed size loses IoU (this lesson) | Estimation of scale, aspect ratio and rotation |
#
# ## A result file
#
# Benchmarks exchange boxes, not scores, so that anyone can score them again. OTB's MATLAB toolkit
# reads one `<Sequence>_<Tracker>.mat` for each pair. This encodes one in memory and reads it back:

# %%
import io

import scipy.io

from otb_wrapper.matfiles import encode_result
from otb_wrapper.protocols import plan_runs

content = encode_result(target, plan_runs(target), results.tracks["tgmcf"][target.name])
stored = scipy.io.loadmat(io.BytesIO(content), simplify_cells=True)["results"]

print(f"{target.name}_TGMCF.mat holds {', '.join(stored)}. res starts with")
print(stored["res"][:3].round(1))
assert_close("the file's 1-based boxes, and ours", stored["res"], boxes + np.array([1, 1, 0, 0]))

# %% [markdown]
# These terminal commands do the same for the OTB sequence Deer, and print the scores. Without
# `Deer`, the first one downloads the whole benchmark.
#
# ```sh
# tgmcf otb download data Deer
# tgmcf otb run data --out results --tracker tgmcf
# tgmcf otb run data --out results --tracker kcf
# tgmcf otb report data results --out report
# ```
#
# ## Exercises
#
# **7.1** Return the IoU of two `(x, y, width, height)` boxes (Eq. 14).


# %%
def compute_iou(a, b): ...


check("eq14", compute_iou)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_iou(a, b):
#     width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
#     height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
#     intersection = max(width, 0) * max(height, 0)
#     return intersection / (a[2] * a[3] + b[2] * b[3] - intersection)
# ```
#
# </details>

# %% [markdown]
# **7.2** Return OTB's AUC for an array of IoUs. What does a perfect tracker score?


# %%
def compute_auc(ious): ...


check("auc", compute_auc)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_auc(ious):
#     # No IoU exceeds 1, so a perfect tracker scores 20/21.
#     return np.mean([np.mean(ious > threshold) for threshold in np.linspace(0, 1, 21)])
# ```
#
# </details>

# %% [markdown]
# **Next:** in [lesson 8](8-your-own-filter.ipynb), you write the filter in the tree.
