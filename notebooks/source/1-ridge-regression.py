# %% [markdown]
# # 1. Ridge regression on cyclic shifts (Eq. 1)
#
# **How can you train a detector from a single image, fast enough for every frame of a video?**
#
# We want weights $w$ that give an image patch $x$ a high score $f(x) = w^\top x$ when the target is
# at its center, and a low score when it is not. Training needs samples of both kinds. A
# *correlation filter* generates them by shifting the one patch that we have.
#
# Choose **Run > Run All Cells** to activate the widgets.

# %%
import numpy as np
from numpy.fft import fftn, ifftn, ifftshift

from tgmcf.teaching import (
    assert_close,
    check,
    choose_clip,
    create_figure,
    draw_image,
    figures,
    linear_filter,
    load_clip,
    widgets,
)

clip = load_clip()  # the bundled clip, which the text describes
user_clip = choose_clip()  # for the experiments on your clip

# %% [markdown]
# ## Cyclic shifts as training samples
#
# Start in one dimension, with one row of pixels through the target. Take all of its *cyclic
# shifts*: what leaves one end re-enters at the other. Stack them as the rows of the *data matrix*
# $X$.
#
# Each row needs a *label*, or regression target: the score that it should get. The unshifted row
# gets 1 and large shifts get 0. A shift of one pixel is nearly right, so the labels are a Gaussian
# function of the shift.

# %%
patch = linear_filter.extract_gray_patch(clip)  # 64×64 intensities around the target
x = linear_filter.normalize_sample(patch[32])  # its middle row, with zero mean and unit norm
n = len(x)

shifts = np.arange(n) - n // 2
X = np.array([np.roll(x, -shift) for shift in shifts])
y = np.exp(-(shifts**2) / (2 * 2.0**2))

figures.plot_cyclic_shifts(patch, X, y)

# %% [markdown]
# ## Ridge regression
#
# *Ridge regression* is least squares with *L2 regularization*:
#
# $$
# \min_w \; \sum_i \big(f(x_i) - y_i\big)^2 + \lambda \lVert w \rVert^2 \qquad \text{(Eq. 1)}
# $$
#
# The first term is the squared error of the scores. The second penalizes large weights, and the
# *regularization parameter* $\lambda$ sets the trade-off. Setting the gradient to zero gives the
# *normal equations*, $(X^\top X + \lambda I)\,w = X^\top y$.

# %%
regularization = 0.1
w_direct = np.linalg.solve(X.T @ X + regularization * np.eye(n), X.T @ y)

print(f"The unshifted row scores {w_direct @ x:.2f}.")
print(f"Shifted by 10, it scores {w_direct @ np.roll(x, 10):.2f}.")

# %% [markdown]
# This direct solution takes $O(n^3)$ operations. A 64×64 patch has $n = 4096$ shifts, so $n^3$ is
# 69 billion, and a tracker must train many times a second.
#
# ## The DFT diagonalizes the system
#
# The system is slow because it is *coupled*: every weight appears in every equation. But its matrix
# has a structure. Entry $(j, k)$ of $X^\top X$ is the *autocorrelation* of $x$ at lag $j - k$: the
# dot product of $x$ with a shifted copy of itself. So each row is a cyclic shift of the row above,
# which defines a *circulant matrix*.
#
# Multiplying by a circulant matrix adds up shifted copies of a vector. Shifted copies of a complex
# sinusoid add up to a multiple of that sinusoid. So the sinusoids of the *Fourier basis* are the
# matrix's *eigenvectors*, whatever $x$ is. The change to that basis is the *discrete Fourier
# transform* (DFT), with the matrix $F$.
#
# > **Predict.** What does $X^\top X$ look like in the Fourier basis?

# %%
F = np.fft.fft(np.eye(n))
transformed = F @ (X.T @ X) @ np.linalg.inv(F)
assert_close("F XᵀX F⁻¹ and diag(|x̂|²)", transformed, np.diag(abs(fftn(x)) ** 2))

figure, (left, middle, right) = create_figure(3)
draw_image(left, X.T @ X, "XᵀX: circulant", "signed")
draw_image(middle, F.real, "F (real part): a sinusoid in each row", "signed")
draw_image(right, abs(transformed) ** 0.2, "F XᵀX F⁻¹ (contrast raised)")
figure

# %% [markdown]
# <details><summary>Answer</summary>
#
# Diagonal. In the basis of its eigenvectors, a matrix only scales each coordinate by an eigenvalue.
#
# </details>

# %% [markdown]
# A hat denotes the DFT, $\hat x = Fx$. Each *DFT coefficient* $\hat x_k$ is a complex number: the
# *magnitude* and the *phase* of frequency $k$. A star is the *complex conjugate*,
# $(a + bi)^* = a - bi$. It negates the phases, which mirrors a real signal. The product
# $\hat x^* \hat x = \lvert \hat x \rvert^2$ is the *power spectrum*, and holds the eigenvalues
# above.
#
# That leaves the right-hand side. $X^\top y = \sum_s y_s x_s$ is the sum of the shifted rows,
# weighted by their labels. Row $s$ is $x$ shifted left by $s$, which by the *shift theorem*
# multiplies coefficient $k$ by $e^{2\pi i\, sk/n}$. So coefficient $k$ of the sum is
#
# $$
# \hat x_k \sum_s y_s \, e^{2\pi i\, sk/n} = \hat x_k \, \hat y_k^*
# $$
#
# because the DFT of the real $y$ is the same sum with a negative exponent.

# %%
y_fft = fftn(ifftshift(y))  # the DFT expects shift 0 at index 0
assert_close("the DFT of Xᵀy, and x̂ ŷ*", fftn(X.T @ y), fftn(x) * y_fft.conj())

# %% [markdown]
# The system has become $(\lvert \hat x \rvert^2 + \lambda)\, \hat w = \hat x \, \hat y^*$, element
# by element: $n$ independent equations, with one unknown each.
#
# $$
# \hat w = \frac{\hat x \, \hat y^{*}}{\lvert \hat x \rvert^2 + \lambda}
# $$
#
# We never build $X$, and the *fast Fourier transform* (FFT) computes a DFT in $O(n \log n)$
# operations. Detection is as cheap. The scores of all shifts of a new signal $z$, the *response*,
# are the *cross-correlation* of $w$ and $z$, hence the filter's name. By the *correlation theorem*,
# their DFT is $\hat w^{*} \hat z$.


# %%
def train_filter(x, y, regularization):
    x_fft, y_fft = fftn(x), fftn(ifftshift(y))
    return ifftn(x_fft * y_fft.conj() / (abs(x_fft) ** 2 + regularization)).real


w = train_filter(x, y, regularization)
assert_close("the FFT solution and the direct one", w, w_direct)

# %% [markdown]
# The package does the same division, in `ridge_coefficients`. It omits the factor $\hat x$ and
# returns the *dual coefficients* $\hat\alpha$, which lesson 2 derives.

# %%
from tgmcf.filters.kernel import ridge_coefficients

alpha_fft = ridge_coefficients(abs(fftn(x)) ** 2, y_fft, regularization)
assert_close("our filter and the package's", w, ifftn(fftn(x) * alpha_fft.conj()).real)

# %% [markdown]
# **Try it.** The filter is trained on the gray signal and tested on a shifted, noisy copy. The
# position of the response's peak is the estimate of the shift. The title also gives the error rate
# over 200 draws of the noise.

# %%
widgets.explore_row_filter(x)

# %% [markdown]
# - Make $\lambda$ large, so that the denominator is nearly constant. What does the filter resemble?
# - Reset $\lambda$ to 0.1, raise the noise to 0.2, and try a label σ of 0.3, 2 and 10. Is the
#   sharpest peak the most accurate?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - The signal itself, blurred by the label. That is a *matched filter*, or plain template matching,
#   and its peak is broader.
# - No. A narrow label gives a sharper peak, but needs high frequencies, where the noise exceeds the
#   signal. A wide label gives a flat peak, which noise displaces easily. Of the three, σ = 2 has
#   the lowest error rate.
#
# </details>

# %% [markdown]
# ## Where it fails
#
# Why regularize? At some frequencies $\lvert \hat x \rvert^2$ is almost zero. Without $\lambda$ the
# formula divides by those values, so the filter has its highest gain where a test signal is mostly
# noise. Here are a narrow label and strong noise, first with almost no regularization and then with
# $\lambda = 1$:

# %%
figures.plot_row_filter(x, regularization=1e-6, label_sigma=0.5, noise=0.2)

# %%
figures.plot_row_filter(x, regularization=1.0, label_sigma=0.5, noise=0.2)

# %% [markdown]
# The first filter fits its training data almost perfectly, and finds the wrong shift in most noise
# draws. That is *overfitting*. The second has a peak far below the label's, but at the correct
# shift, and the position is what a tracker needs.
#
# ## Two dimensions
#
# An image can be shifted along both axes, so the label is a two-dimensional Gaussian.
# `train_filter` works unchanged. We only multiply the patch by a *cosine window* first, which
# tapers it to zero at the border. Lesson 2 explains why.

# %%
sample = linear_filter.normalize_sample(patch)
label = np.outer(y, y)
w_2d = train_filter(sample, label, regularization)

expected = linear_filter.train_filter(sample, label, regularization)
assert_close("our 2-D filter and the package's", w_2d, expected)
print(f"Trained on {sample.size} samples. X would have had {sample.size**2:,} entries.")

# %% [markdown]
# This time the test sample is real: the same region of the image, four frames later.

# %%
w_2d = train_filter(sample, label, regularization=3)
print(f"With λ = 3, the training frame itself scores {np.sum(w_2d * sample):.2f}.")
figures.plot_image_filter(clip, regularization=3, label_sigma=2, frame=4)

# %% [markdown]
# The filter has found the man, with a low peak. Most of the drop from 1 is due to regularization,
# which shrinks the weights: even the training frame scores only about a half. The rest is due to
# his motion and his new pose. The weights also cover the static background, whose best match is
# always at zero shift.
#
# **Try it on your clip.**

# %%
widgets.explore_image_filter(user_clip)

# %% [markdown]
# - Advance the test frame. For how long does the cross follow the target?
# - Go to the last frame in which it does, and lower $\lambda$ to 0.01. Where does the cross go?

# %% [markdown]
# <details><summary>Answers</summary>
#
# - In the bundled clip, up to frame 8. Then the background's peak at zero shift is higher than the
#   target's. A slow, rigid target is followed for longer. A fast one can leave this fixed region
#   within a few frames, and the cross then marks some part of the background.
# - In frame 8 of the bundled clip, it jumps to the center. A small $\lambda$ lets the filter fit
#   fine detail, which a static background preserves and a walking man does not. In frame 4 the
#   cross stays on the man for any $\lambda$. In your clip, too, it may stay where it is.
#
# </details>

# %% [markdown]
# ## Exercises
#
# **1.1** Return the *loss* that Eq. 1 minimizes.


# %%
def compute_loss(X, y, w, regularization): ...


check("eq1-loss", compute_loss)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_loss(X, y, w, regularization):
#     return np.sum((X @ w - y) ** 2) + regularization * np.sum(w**2)
# ```
#
# </details>

# %% [markdown]
# **1.2** Return the real-valued response of the filter `w` to the signal `z`, by FFT.
# `np.fft.fftshift` moves shift 0 to the center.


# %%
def compute_response(w, z): ...


check("eq1-response", compute_response)

# %% [markdown]
# <details><summary>Solution</summary>
#
# ```python
# def compute_response(w, z):
#     return np.fft.fftshift(ifftn(fftn(w).conj() * fftn(z)).real)
# ```
#
# </details>

# %% [markdown]
# **Next:** [lesson 2](2-kernel-and-response.ipynb) replaces pixels by HOG features, and the dot
# product by a kernel.
