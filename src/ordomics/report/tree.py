"""Where the branches of a dendrogram lie."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import leaves_list

Line = list[tuple[float, float]]


def lay_out_tree(merges: ArrayLike) -> tuple[list[int], list[Line]]:
    """The leaves, which stand at 0, 1, 2, ..., and a fork for each merge of a SciPy linkage.

    SciPy's own ``dendrogram`` recurses, and does not say which merge a fork belongs to.

    >>> lay_out_tree([[0, 1, 3, 2]])
    ([0, 1], [[(0, 0), (0, 3.0), (1, 3.0), (1, 0)]])
    """
    linkage = np.asarray(merges, float)
    leaves = leaves_list(linkage)
    tips: Line = [(place, 0) for place in leaves.argsort().tolist()]
    forks = []
    for left, right, height, _ in linkage.tolist():
        first, second = tips[int(left)], tips[int(right)]
        tips.append(((first[0] + second[0]) / 2, height))
        forks.append([first, (first[0], height), (second[0], height), second])
    return leaves.tolist(), forks
