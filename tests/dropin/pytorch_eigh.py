"""Unmodified PyTorch decomposes a million 3 x 3 matrices. Run it with LD_PRELOAD set to the drop-in, and without."""

import time

import torch

a = torch.randn(1_000_000, 3, 3, device="cuda", generator=torch.Generator("cuda").manual_seed(0))
a = a + a.mT
for _ in range(3):
    torch.cuda.synchronize()
    start = time.perf_counter()
    w, v = torch.linalg.eigh(a)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
peak = torch.cuda.max_memory_allocated()

unit = 3 * torch.finfo(a.dtype).eps
residual = (torch.linalg.matrix_norm(a @ v - v * w[:, None, :]) / torch.linalg.matrix_norm(a)).max().item() / unit
orthogonality = torch.linalg.matrix_norm(v.mT @ v - torch.eye(3, device="cuda")).max().item() / unit
print(f"{seconds * 1e3:.2f} ms, at most {peak / 2**20:.0f} MiB in use")
print(f"worst residual {residual:.1f} and orthogonality {orthogonality:.1f}, in units of n eps")
assert residual < 20 and orthogonality < 20
