"""Ctrl-C, threads and fork around calls on the CPU."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shoal


def definite(count, n):
    a = np.random.default_rng(0).standard_normal((count, n, n))
    return a @ a.swapaxes(-1, -2) + np.eye(n)


@pytest.mark.parametrize("n", [40, 300])
@pytest.mark.parametrize("function", [shoal.eigvalsh, shoal.svdvals, shoal.slogdet])
def test_ctrl_c_ends_a_long_call(function, n):
    # Many seconds of work. The windows overlap, so they take little memory, and yet no matrix is a repeat of another.
    count = 6 * 10**10 // n**3
    a = np.lib.stride_tricks.as_strided(np.random.default_rng(0).random(count + n * n), (count, n, n), (8, 8 * n, 8))
    expected = function(a[:2])
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    previous, start = signal.signal(signal.SIGINT, signal.default_int_handler), time.thread_time()
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            function(a)
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)
    assert time.thread_time() - start < 1
    np.testing.assert_array_equal(function(a[:2]), expected)


def test_threads_share_an_input():
    a, functions = definite(2000, 6), [shoal.eigvalsh, shoal.cholesky, shoal.inv, shoal.pinv] * 4
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda function: function(a), functions))
    for function, result in zip(functions, results, strict=True):
        np.testing.assert_array_equal(result, function(a))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_follows_a_threaded_call():
    a = definite(5000, 6)
    shoal.set_num_threads(3)
    try:
        expected = shoal.eigvalsh(a)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            np.testing.assert_array_equal(pool.apply_async(shoal.eigvalsh, (a,)).get(60), expected)
    finally:
        shoal.set_num_threads(0)
