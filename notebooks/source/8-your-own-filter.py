# %% [markdown]
# # 8. Your own filter, and a failure detector
#
# **The tree uses a node only through its response map. So can it hold a filter of yours, and detect
# when that fails?**
#
# You will write lesson 1's linear filter for multiple channels, put it into the tree, evaluate it,
# and build a failure detector. The filter is a multi-channel form of MOSSE (Bolme et al., 2010).
# Until an exercise is correct, the reference solution replaces yours, so that the rest of the
# lesson runs.
#
# Choose **Run > Run All Cells** to activate the widgets. Run all cells again after each exercise.

# %%
from functools import partial

import numpy as np
from numpy.fft import fft2

import tgmcf
from tgmcf.evaluation import metrics
from tgmcf.teaching import (
    ONE_FILTER,
    Clip,
    assert_close,
    check,
    choose_clip,
    figures,
    load_clip,
    record_run,
    scoring,
    select_implementation,
    widgets,
)
from tgmcf.teaching.synthetic_clips import make_drift_clip

clip = load_clip()  # the bundled clip, which the text describes
user_clip = choose_clip()  # for the experiments on your clip

# %% [markdown]
# ## Write the filter
#
# Lesson 1 found $\hat w^* = \hat y \, \hat x^* / (\lvert \hat x \rvert^2 + \lambda)$. With several
# channels $c$, each has its own *numerator* $A_c$, and they share the *denominator* $B$:
#
# $$
# A_c = \hat y \, \hat x_c^*, \qquad B = \sum_c \lvert \hat x_c \rvert^2, \qquad
# \hat f = \frac{\sum_c A_c \, \hat z_c}{B + \lambda}
# $$
#
# We store the two separately, so that Eq. 8 can average each over the samples.
#
# **8.1** Return `(numerator, denominator)`. `sample` is $\hat x$, with the shape
# `(channels, rows, columns)`, and `label_fft` is $\hat y$. Both are full spectra, from `fft2`.


# %%
def compute_terms(sample, label_fft): ...


check("filter-terms", compute_terms)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_terms(sample, label_fft):
#     return label_fft * sample.conj(), np.sum(abs(sample) ** 2, axis=0)
# ```
#
# </details>

# %% [markdown]
# **8.2** Return the real-valued response $f$, with the shape `(rows, columns)`. `sample` is now
# $\hat z$. The tree's label peaks at the center of the map, so no `fftshift` is needed.


# %%
def compute_response(numerator, denominator, sample, regularization): ...


check("filter-response", compute_response)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_response(numerator, denominator, sample, regularization):
#     return np.fft.ifft2(np.sum(numerator * sample, axis=0) / (denominator + regularization)).real
# ```
#
# </details>

# %% [markdown]
# ## Put it into the tree
#
# The tree's *interface* to a filter has four methods. `transform` converts features to a *sample*,
# `start` trains a *model* on the first sample, `respond` computes each model's response map, and
# `train` derives a child from a parent. `check_part` tests them on synthetic clips, and names the
# cause of any error.

# %%
get_terms = select_implementation("filter-terms", compute_terms)
get_response = select_implementation("filter-response", compute_response)


class MosseFilter:
    def __init__(self, rate=0.02, regularization=0.01):
        self.rate, self.regularization = rate, regularization

    def transform(self, features):
        return fft2(features)

    def start(self, sample, window):  # Eq. 1
        self.label_fft = fft2(window.label)
        return get_terms(sample, self.label_fft)

    def respond(self, models, sample):  # Eq. 2
        return np.array([get_response(*model, sample, self.regularization) for model in models])

    def train(self, model, samples):  # Eq. 8
        for sample in samples:
            pairs = zip(model, get_terms(sample, self.label_fft), strict=True)
            model = [(1 - self.rate) * old + self.rate * new for old, new in pairs]
        return model


def create_tracker(**settings):
    return tgmcf.create("tgmcf", filter=MosseFilter(), **settings)


tgmcf.check_part(MosseFilter())
run = record_run(user_clip, filter=MosseFilter())
assert_close(
    "its response to the training sample, and the label", run.views[0].fused, run.label, 0.05
)
figures.plot_keyframes({"your filter": run, "the paper's": record_run(user_clip)})

# %% [markdown]
# ## Evaluate it
#
# As in lesson 7, we include ablations: the filter without the tree, the tree without its threshold
# $\theta$, and that tree with an update in every frame ($M = 1$).
#
# > **Predict.** Suppose that your filter is correct. Can it score lower in the tree than alone?

# %%
trackers = {
    "yours, alone": partial(create_tracker, **ONE_FILTER),
    "yours, in the tree": create_tracker,
    "with θ = 0": partial(create_tracker, threshold=0),
    "with θ = 0 and M = 1": partial(create_tracker, threshold=0, frames_per_node=1),
    "tgmcf": scoring.TRACKERS["tgmcf"],
}
targets = scoring.load_benchmark_targets(user_clip)
results = scoring.run_trackers(targets, trackers)
figures.format_table(
    ["AUC", *(target.name for target in targets), "mean"],
    [[name, *(results.compute_score(name, t).auc for t in [*targets, None])] for name in trackers],
)

# %% [markdown]
# <details><summary>Answer</summary>
#
# Yes, as on the synthetic clip Rotation. The next paragraph explains why.
#
# </details>

# %% [markdown]
# A lower score in the tree does not mean that your filter has a bug. The tree gives up plasticity
# for stability (lesson 3), in two ways:
#
# - **The threshold is not calibrated for your filter.** $\theta$ was chosen for the kernel filter,
#   and the linear filter has lower peaks. The tree can therefore reject correct framesets, and stop
#   adapting. The row *with θ = 0* removes this cause.
# - **The update lags.** A node is added only every $M$ frames, and is fused with older ones. The
#   row *with θ = 0 and M = 1* removes most of this lag.
#
# The same lag protects the tree from a short occlusion, as on the synthetic clip Occlusion.
# As in lesson 7, so few sequences
# cannot rank two similar trackers. This cell measures the first cause on the bundled clip, where
# both filters track the man:

# %%
filter_runs = {"kernel": record_run(clip), "linear": record_run(clip, filter=MosseFilter())}
for name, each in filter_runs.items():
    rejected_count = sum(not view.decision.accepted for view in each.decisions)
    print(
        f"{name} filter: median peak {np.median(each.peaks):.2f}; "
        f"θ = {each.settings.threshold} rejects {rejected_count} of {len(each.decisions)} framesets"
    )

# %% [markdown]
# ## Where it fails, and how to detect it
#
# A tracker's user has no ground truth, and needs to know when the box is wrong. A *failure
# detector* is a binary classifier that flags a frame when a score is below a *threshold*. Lesson 3
# showed that the peak is a poor score after drift. The tree provides another: a node's unnormalized
# weight in Eq. 10 is high only if it matches the frame *and* descends from the root through high
# edge scores. We call the largest unnormalized weight the *reliability score*.
#
# **8.3** Return the reliability score, given each node's peak and reliability.


# %%
def compute_reliability_score(peaks, reliabilities): ...


check("reliability-score", compute_reliability_score)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_reliability_score(peaks, reliabilities):
#     return np.minimum(peaks, reliabilities).max()
# ```
#
# </details>

# %% [markdown]
# First a simulated failure. From frame 13 a synthetic occluder covers the man, and later it moves
# away. With $\theta = 0$ and a high rate, the filter adapts to the occluder and follows it.

# %%
drift_clip = make_drift_clip(clip, start_frame=13, end_frame=25)
drift_run = record_run(drift_clip, filter=MosseFilter(rate=0.3), threshold=0)
figures.plot_keyframes({"your filter": drift_run}, frames=[10, 20, 35, 55])

# %%
get_reliability_score = select_implementation("reliability-score", compute_reliability_score)


def collect_scores(runs):
    """Return both scores of every frame of the runs."""
    reliability_scores = [get_reliability_score(*pair) for run in runs for pair in run.node_scores]
    peaks = np.concatenate([run.peaks for run in runs])
    return {"peak": peaks, "reliability score": np.array(reliability_scores)}


drift_scores = collect_scores([drift_run])
figures.plot_failure_scores(drift_scores, np.arange(len(drift_clip)) >= 13, threshold=0.8)

# %% [markdown]
# The peak recovers as new nodes are trained on the occluder. The reliability score stays low,
# because those nodes descend from one low edge score.
#
# On this clip a threshold of 0.8 makes either score a perfect detector. That is an artifact of the
# simulation: its correct frames are copies of the training frame, so they score 1.
#
# ## The ROC curve on real video
#
# A real target changes in every frame. We now track real video, at several frame steps so that some
# runs fail, and call a frame *failed* if its IoU is below 0.2.
#
# The *true positive rate* is the fraction of the failed frames that a detector flags. The *false
# positive rate* is the fraction of the tracked frames that it flags. The *receiver operating
# characteristic* (ROC) curve plots the first against the second for every threshold. The area under
# it is 1 for a perfect detector, and 0.5 for a random one.

# %%
runs, ious = [], []
for real_clip, ground_truth in scoring.load_real_clips(user_clip):
    for step in (1, 2, 4, 6, 8):
        subsampled_clip = Clip(real_clip.name, real_clip.frames[::step], real_clip.box)
        runs.append(record_run(subsampled_clip, filter=MosseFilter()))
        ious.extend(metrics.overlap(runs[-1].boxes, ground_truth[::step]))

scores, is_failure = collect_scores(runs), np.array(ious) < 0.2
false_positive_rate = np.mean(scores["reliability score"][~is_failure] < 0.8)
print(f"A threshold of 0.8 flags {false_positive_rate:.0%} of the tracked frames.")
widgets.explore_roc(scores, is_failure)

# %% [markdown]
# - **Try it.** Is there a threshold that flags every failed frame and no tracked frame?
# - How would you choose the threshold for an application?
# - How good are the two detectors, and which failures does the reliability score miss?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - Only if the two histograms do not overlap. On the bundled clip they do, so the threshold trades
#   *false positives* (false alarms) against *false negatives* (missed failures).
# - From the costs of the two errors, on held-out videos. A robot that must not follow the wrong
#   person accepts many false positives; a tool that asks a person to check each flagged frame
#   accepts few.
# - On the bundled clip both areas are below 0.7, so neither score is a good detector there.
#   The reliability score misses failures without a low edge score: gradual drift, and a switch to a distractor or to background
#   that the reliable nodes match.
#
# </details>

# %% [markdown]
# ## Run it on OTB
#
# The package combines this score with other cues into `confidence`. To evaluate your tracker from
# a terminal, it must be in a module. This cell writes `create_tracker`, and the code that it uses,
# to `my_tracker.py` beside the notebook:

# %%
from tgmcf.teaching.module_export import export_module

export_module("my_tracker.py", create_tracker)

# %% [markdown]
# In a terminal in that directory, these commands download the OTB sequence Deer, track it, and
# print the score:
#
# ```sh
# tgmcf otb download data Deer
# tgmcf otb run data --out results --tracker my_tracker:create_tracker --force
# tgmcf otb report data results --out report --force
# ```
#
# **Next:** change the filter or the features, and measure the effect. Tune on some sequences, and
# test on held-out ones.
