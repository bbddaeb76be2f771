"""Fits a diffusion tensor to every voxel of the scan that DIPY ships, and draws its anisotropy.

Usage: python diffusion_tensors.py [PICTURE.png]. The scan, small_64D, is the DIPY developers' (BSD-3).
"""

import sys

import numpy as np
import shoal
from dipy.data import get_fnames
from dipy.io import read_bvals_bvecs
from dipy.io.image import load_nifti_data
from matplotlib.figure import Figure
from numpy.typing import NDArray


def fit_tensors() -> NDArray[np.float64]:
    """Solves log S = log S0 - b g^T D g for D, with each measurement weighted by its signal."""
    scan, b_values, directions = get_fnames(name="small_64D")
    signal = np.maximum(load_nifti_data(scan), 1).astype(np.float64)
    b, g = read_bvals_bvecs(str(b_values), str(directions))
    x, y, z = np.nan_to_num(g).T
    design = np.stack(
        [-b * x * x, -2 * b * x * y, -b * y * y, -2 * b * x * z, -2 * b * y * z, -b * z * z, b * 0 + 1], -1
    )
    fit = shoal.lstsq(signal[..., None] * design, (signal * np.log(signal))[..., None]).solution[..., 0]
    return fit[..., [[0, 1, 3], [1, 2, 4], [3, 4, 5]]]


def main(picture: str = "anisotropy.png") -> None:
    w, v = shoal.eigh(fit_tensors())
    w = np.maximum(w, 1e-12)  # noise makes a few diffusivities negative
    anisotropy = np.sqrt(1.5 * ((w - w.mean(-1, keepdims=True)) ** 2).sum(-1) / (w**2).sum(-1))
    colours = np.clip(anisotropy[..., None] * abs(v[..., -1]), 0, 1)

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    for k, axes in enumerate(figure.subplots(2, 5).flat):
        axes.imshow(colours[:, :, k])
        axes.set_axis_off()
    figure.suptitle("Fractional anisotropy of each slice, coloured by the main direction of diffusion")
    figure.savefig(picture)
    print(f"{anisotropy.size} voxels, median anisotropy {np.median(anisotropy):.2f}; wrote {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:])
