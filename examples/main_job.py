"""Fits two classical tables, then runs a simulation study of a million replicates per scenario."""

import time

import likecore as lc

print(f"likecore {lc.__version__}, with {lc.simd()} kernels\n")

print("Deaths from horse kicks\n")
print(lc.fit(lc.Poisson(), lc.datasets.horse_kicks()), end="\n\n")

print("Boys in families of 12 children\n")
for model in (lc.Binomial(trials=12), lc.BetaBinomial(trials=12)):
    print(lc.fit(model, lc.datasets.geissler_boys()), end="\n\n")

print("How well is a negative binomial estimated?\n", flush=True)
began = time.perf_counter()
study = lc.sweep(
    lc.NegativeBinomial(),
    grid={"mu": [0.5, 5], "dispersion": [0.5], "n": [20, 100]},
    reps=1_000_000,
    seed=1,
    progress=True,
)
print(f"\n{study}\n\nThe study took {time.perf_counter() - began:.1f} s.")
