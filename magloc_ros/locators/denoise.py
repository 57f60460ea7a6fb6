"""The papers' two denoisers. Each sees a bounded window that ends at the present."""

from __future__ import annotations

import numpy as np

from magloc_ros.samples import Array

SIFTINGS = 4  # fixed, where Eq. 3's threshold would leave the time open
WAVELET, WAVELET_LEVELS = "sym2", 2


class EmdDenoiser:
    """Takes the first, fastest mode out of each column."""

    def __init__(self) -> None:
        from PyEMD import EMD  # takes a second to load

        self._emd = EMD(FIXE=SIFTINGS)

    def __call__(self, samples: Array) -> Array:
        return np.column_stack([self._rest(column) for column in samples.T])

    def _rest(self, signal: Array) -> Array:
        with np.errstate(all="ignore"):  # a sensor's steps make flat runs
            self._emd.emd(signal, max_imf=1)
        return np.asarray(self._emd.get_imfs_and_residue()[1])


def wavelet_denoised(windows: Array) -> Array:
    """Soft universal thresholding (Donoho and Johnstone) along the last axis but one."""
    import pywt

    rows = windows.shape[-2]
    trend, *details = pywt.wavedec(windows, WAVELET, "smooth", WAVELET_LEVELS, axis=-2)
    sigma = np.median(abs(details[-1]), axis=-2, keepdims=True) / 0.6745
    limit = sigma * np.sqrt(2 * np.log(rows))
    shrunk = [detail - detail.clip(-limit, limit) for detail in details]
    return np.asarray(pywt.waverec([trend, *shrunk], WAVELET, "smooth", axis=-2)[..., :rows, :])
