"""Solves very many small hard matrices and checks every one. Fails if one is flagged or has a ratio of 20 or more."""

import argparse
import itertools

import shoal
import torch
from ratios import LIMIT, MEASURES, TYPES, hard_matrices


def main() -> int:
    measures = {measure.__name__: measure for measure in MEASURES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operations", nargs="*", default=list(measures), help=", ".join(measures))
    parser.add_argument("--count", type=float, default=1e8, help="the least number of matrices for each operation")
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 3, 4, 6, 9])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random = torch.Generator("cuda" if torch.cuda.is_available() else "cpu").manual_seed(arguments.seed)
    # Each batch has the same number of entries, and a small count still meets every size and type.
    entries = min(2**24, arguments.count / len(TYPES) / sum(n**-2 for n in arguments.sizes))

    failures = 0
    for name in arguments.operations:
        done, worst = 0, 0.0
        for dtype, n in itertools.cycle(itertools.product(TYPES, arguments.sizes)):
            if done >= arguments.count:
                break
            a = hard_matrices(MEASURES[measures[name]], int(entries / n**2) + 1, n, dtype, random)
            done += len(a)
            try:
                ratios = measures[name](shoal, a)
            except shoal.LinAlgError as error:
                failures += len(error.indices)
                print(f"{error}: {dtype} {a[error.indices[0]].tolist()}", flush=True)
                continue
            worst = max(worst, ratios.max().item())
            if bad := int((ratios >= LIMIT).sum()):
                failures += bad
                print(
                    f"{name}: {bad} ratios up to {ratios.max():.3g}: {dtype} {a[ratios.argmax()].tolist()}", flush=True
                )
        print(f"{name}: {done:,} matrices, worst ratio {worst:.2f}", flush=True)
    print(f"{failures} failures")
    return int(failures != 0)


if __name__ == "__main__":
    raise SystemExit(main())
