# %% [markdown]
# # 2. Features, the kernel and the response map (Eq. 2)
#
# **The target's appearance changes in every frame. How do we find it anyway?**
#
# Three additions turn lesson 1's filter into KCF, the *kernelized correlation filter* of Henriques
# et al.: HOG features, a cosine window, and a kernel. Each node of TGMCF's tree is one such filter.
#
# Choose **Run > Run All Cells** to activate the widgets.

# %%
import numpy as np
from numpy.fft import fft2, ifft2

from tgmcf.teaching import (
    assert_close,
    check,
    choose_clip,
    figures,
    linear_filter,
    load_clip,
    record_run,
    widgets,
)

clip = load_clip()  # the bundled clip, which the text describes
user_clip = choose_clip()  # for the experiments on your clip

# %% [markdown]
# ## HOG features
#
# A change of illumination changes every pixel, but leaves the *image edges*, where the intensity
# gradient is large, in their positions. A *histogram of oriented gradients* (HOG) divides the
# search window into *cells* of 4×4 pixels. In each cell it sums the gradient magnitude in nine
# orientation bins. This *spatial pooling* discards positions within a cell, which makes the
# features tolerant of small deformations.

# %%
from tgmcf.features.hog import convert_to_gray, fhog

run = record_run(clip)
first_view = run.views[0]  # the intermediate values of frame 0
gray = convert_to_gray(first_view.patch.copy())
rows, columns = gray.shape[0] // 4, gray.shape[1] // 4

dy, dx = np.gradient(gray.astype(float))
magnitude = np.hypot(dy, dx)
orientation = np.round(np.degrees(np.arctan2(dy, dx)) / 20) % 9  # nine bins of 20°
binned = np.array([magnitude * (orientation == k) for k in range(9)])
histograms = binned.reshape(9, rows, 4, columns, 4).sum(axis=(2, 4))

hog = fhog(gray, energies=True)
figures.plot_hog(first_view, magnitude, histograms, hog[18:27])

# %% [markdown]
# Each cell is drawn as lines along its image edges. The package uses Felzenszwalb's variant, fHOG.
# Its *block normalization* divides each cell by the gradient energy around it, which is why faint
# texture shows up on the right. It has 31 *channels*: these nine, 18 that also distinguish the
# gradient's sign, and four for the gradient energy.
#
# ## The boundary effect and the cosine window
#
# Cyclic shifts only approximate real motion: a scene does not wrap around. Each shifted sample has
# discontinuities where opposite borders meet, and the filter would be trained on them. This is the
# *boundary effect*. To reduce it, we multiply the features by a *cosine window*, also called a Hann
# window, which falls to zero at the border. It is a weighting function, whereas the *search window*
# is a region of the frame.

# %%
x = hog * np.outer(np.hanning(rows), np.hanning(columns))
assert_close("our features and the tracker's", x, run.get_features(0))

figures.plot_boundary_effect(first_view)

# %% [markdown]
# The cosine window also attenuates a target near the border. That is one reason why the search
# window is larger than the target. With the paper's *padding* of 1.8 it is 2.8 times as wide and
# high.
#
# ## The dual form
#
# Return to lesson 1's row of pixels and its shifts $x_i$. At the minimum of Eq. 1 the gradient is
# zero:
#
# $$
# \sum_i \big(f(x_i) - y_i\big)\, x_i + \lambda w = 0
# \qquad\Longrightarrow\qquad
# w = \sum_i \alpha_i \, x_i, \quad \alpha_i = \frac{y_i - f(x_i)}{\lambda}
# $$
#
# So $w$ is a weighted sum of the samples, a result known as the *representer theorem*. A component
# of $w$ that is orthogonal to all samples would change no score, and would only increase the
# penalty $\lambda \lVert w \rVert^2$.
#
# We can therefore solve for the *dual coefficients* $\alpha$ instead of the *primal* weights $w$.
# Substitute $w = X^\top \alpha$ into $\lambda \alpha = y - Xw$, and you get the *dual form* of
# ridge regression, $(K + \lambda I)\,\alpha = y$. The *Gram matrix* $K = XX^\top$ holds the dot
# product of each pair of samples.

# %%
row = linear_filter.normalize_sample(linear_filter.extract_gray_patch(clip)[32])
X = np.array([np.roll(row, 32 - i) for i in range(64)])
y = linear_filter.make_label(row, 2)

gram_matrix = X @ X.T
alpha = np.linalg.solve(gram_matrix + 0.1 * np.eye(64), y)
alpha -= alpha.mean()  # the samples sum to zero, so a constant in α has no effect
primal_weights = linear_filter.train_filter(row, y, 0.1)
assert_close("the dual solution and the primal one", X.T @ alpha, primal_weights)
figures.plot_dual_coefficients(y, alpha, X.T @ alpha)

# %% [markdown]
# The unshifted sample has the largest coefficient, and samples a few pixels to either side have
# negative ones. They act as *hard negatives*, which sharpen the peak.
#
# ## The kernel trick
#
# The score of a sample $z$ is now $\sum_i \alpha_i \, z^\top x_i$: a weighted sum of its
# similarities to the training samples. Both training and detection use samples only through dot
# products. The *kernel trick* replaces the dot product, or *linear kernel*, by another *kernel*
# $k$:
#
# $$
# f(z) = \sum_{i=1}^{n} \alpha_i \, k(z, x_i) \qquad \text{(Eq. 2)}
# $$
#
# KCF uses the *Gaussian* (RBF) kernel, where $m$ is the number of values in a sample:
#
# $$
# k(z, x) = \exp\left(-\frac{\lVert z - x \rVert^2}{\sigma^2 m}\right)
# $$
#
# > **Predict.** One test signal is the target, with some noise. The other is a high-contrast black
# > stripe on white. Which gets the higher score with the linear kernel?


# %%
def compute_kernel_matrix(rows, others):
    return np.exp(-np.mean((rows[:, None] - others) ** 2, axis=-1) / 0.1**2)


noisy = row + np.random.default_rng(0).normal(0, 0.02, 64)
stripe = np.where(abs(np.arange(64) - 32) < 6, -0.9, 0.2)
Z = np.array([noisy, stripe])

gaussian_alpha = np.linalg.solve(compute_kernel_matrix(X, X) + 0.1 * np.eye(64), y)
scores = {"linear": Z @ X.T @ alpha, "Gaussian": compute_kernel_matrix(Z, X) @ gaussian_alpha}
figures.plot_kernel_comparison(row, {"The target, with noise": noisy, "The stripe": stripe}, scores)

# %% [markdown]
# <details><summary>Answer</summary>
#
# The stripe. A dot product is proportional to contrast, so a rough match with a large norm can
# outscore the target. The Gaussian kernel depends on *distance*, and the stripe is far from every
# training sample.
#
# </details>

# %% [markdown]
# ## Kernel correlation: all shifts at once
#
# Eq. 2 needs the kernel with every shift of $x$, and we want the score of every shift of $z$. Only
# the relative shift matters, so two *kernel correlation* vectors hold all of these values:
#
# - $k^{xx}$ has $k(x \text{ shifted by } i,\; x)$ at index $i$. It is the first row of the Gram
#   matrix $K$, and is used for training.
# - $k^{zx}$ has $k(z \text{ shifted by } i,\; x)$ at index $i$, and is used for detection.
#
# In $\lVert z - x \rVert^2 = \lVert z \rVert^2 + \lVert x \rVert^2 - 2\, z^\top x$, a shift changes
# neither norm. Only $z^\top x$ depends on the shift, and that is a cross-correlation, summed over
# the channels. So the FFT gives the whole vector, which for image features is a two-dimensional
# map.

# %%
sigma, regularization = run.settings.kernel_sigma, run.settings.regularization


def correlate_kernel(z, x):
    correlation = ifft2((fft2(z) * fft2(x).conj()).sum(axis=0)).real
    squared_distance = np.sum(z**2) + np.sum(x**2) - 2 * correlation
    return np.exp(-squared_distance / (sigma**2 * x.size))


z = run.get_features(1)  # the same search window, one frame later
shifted = np.roll(z, (-2, -3), axis=(1, 2))
expected = np.exp(-np.sum((shifted - x) ** 2) / (sigma**2 * x.size))
assert_close("one shift by FFT, and by the definition", correlate_kernel(z, x)[2, 3], expected)

# %% [markdown]
# The Gram matrix is circulant too. So training is still one element-wise division, with
# $\hat k^{xx}$ where lesson 1 had $\lvert\hat x\rvert^2$, and Eq. 2 is one product:
#
# $$
# \hat\alpha = \frac{\hat y}{\hat k^{xx} + \lambda}, \qquad\qquad \hat f = \hat k^{zx} \, \hat\alpha
# $$
#
# A filter is now a pair: the *template* $x$ and the dual coefficients $\alpha$. These two lines are
# KCF's training and detection.

# %%
alpha_fft = fft2(run.label) / (fft2(correlate_kernel(x, x)) + regularization)
response = ifft2(fft2(correlate_kernel(z, x)) * alpha_fft).real

assert_close("our response and the tracker's", response, run.views[1].responses[0], 2e-3)
print(f"The peak is {response.max():.2f} on frame 1, and {run.peaks[0]:.2f} on the training frame.")

# %% [markdown]
# ## Reading the response map
#
# If the target has not moved, the peak is at the center of the map. The peak's offset from the
# center is the estimated shift, and its height measures the similarity to the template.
#
# > **Predict.** Below, the first frame is only translated, so the target's appearance is unchanged.
# > Will the peak be 1?
#
# **Try it on your clip.** This is the package's tracker, trained on frame 0 and tested on a
# translated copy.

# %%
widgets.explore_detection(user_clip)

# %% [markdown]
# <details><summary>Answer</summary>
#
# No. The cosine window is fixed while the image moves under it, so the features are not a cyclic
# shift of the template.
#
# </details>

# %% [markdown]
# Both maps have a fixed scale, from 0 to 1. At the paper's $\sigma$, the kernel correlation is high
# at every shift, as the range in its title shows. The dual coefficients turn those small
# differences into one sharp peak.
#
# - Make the *bandwidth* $\sigma$ very small, so that only a near-exact copy counts as similar. What
#   is left of the peak?
# - Reset $\sigma$, and raise dx until the estimate is wrong. Does more padding correct it?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - Almost nothing: both maps are near zero, and go black.
# - Yes, as long as the target is well inside the larger search window. In the bundled clip, a dx of
#   1.2 fails at a padding of 1.8 and succeeds at 4.
#
# </details>

# %% [markdown]
# ## Where it fails
#
# A filter has a limited *search range*. Here the translation grows:

# %%
figures.plot_search_range(clip, paddings=[0.8, 1.8, 3.0])

# %% [markdown]
# Each estimate follows the ground truth until the cosine window has attenuated the target too much.
# The peak falls well before that, so **a low peak is a warning**; lesson 4 builds on that. The
# converse does not hold: a *distractor*, an object that resembles the target, can give a high peak
# too.
#
# The peak does not fall monotonically, because of *quantization*: the map has one value for each
# cell. At a shift of half a cell, the true peak lies between two values, and the gradients are
# pooled into different cells than in the template.
#
# More padding gives a larger search range, but this test overstates its benefit, because here the
# background moves with the target. In a real video it does not, and more padding puts more
# background into the template.
#
# ## Exercises
#
# **2.1** KCF also works with the *polynomial kernel* $k(z, x) = (z^\top x / m + 1)^d$. Return its
# kernel correlation $k^{zx}$ for two one-dimensional signals: index $i$ holds
# `k(np.roll(z, -i), x)`.


# %%
def correlate_polynomial(z, x, degree): ...


check("eq2-polynomial", correlate_polynomial)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def correlate_polynomial(z, x, degree):
#     correlation = np.fft.ifft(np.fft.fft(z) * np.fft.fft(x).conj()).real
#     return (correlation / x.size + 1) ** degree
# ```
#
# </details>

# %% [markdown]
# **2.2** Return the shift `(row_offset, column_offset)`, in cells, that a response map indicates.
# Its center is at `(rows // 2, columns // 2)`, and `np.unravel_index` helps.


# %%
def estimate_shift(response): ...


check("eq2-shift", estimate_shift)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def estimate_shift(response):
#     row, column = np.unravel_index(response.argmax(), response.shape)
#     return row - response.shape[0] // 2, column - response.shape[1] // 2
# ```
#
# </details>

# %% [markdown]
# **Next:** the template is still that of frame 0. [Lesson 3](3-drift.ipynb) updates it, and shows
# what can go wrong.
