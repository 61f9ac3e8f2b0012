"""Simulated expression of a few classes."""

import numpy as np
import pandas as pd

import ordomics


def cohort(seed, sizes=(15, 15), n_genes=240, effect=2.0):
    """Genes x samples on a log scale, and the labels. Cohorts share their genes' levels."""
    random, levels = np.random.default_rng(seed), np.random.default_rng(99).normal(8, 1, n_genes)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    values = levels[:, None] + random.normal(0, 0.6, (n_genes, len(classes)))
    values += effect * (np.arange(n_genes)[:, None] // 25 == classes)
    samples = [f"s{seed}_{number}" for number in range(len(classes))]
    table = pd.DataFrame(values, [f"g{number}" for number in range(n_genes)], samples)
    return table, pd.Series([f"class{number}" for number in classes], samples)


def calls(model, table, **options):
    return ordomics.predict(model, table, report=False, **options).to_frame()


def centred(table):
    return table.sub(table.mean(axis=1), axis=0)
