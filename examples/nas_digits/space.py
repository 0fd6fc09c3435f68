"""The architectures to search, with each kind of decision that PyGlove has."""

import pyglove as pg

FEATURES = ["pixels", "row_sums", "column_sums", "edges_across", "edges_down"]


def network() -> pg.Dict:
    return pg.Dict(
        features=pg.manyof(2, FEATURES, distinct=True, sorted=True),
        widths=pg.oneof(
            [[pg.oneof([8, 16, 32, 64, 128]) for _ in range(depth)] for depth in (1, 2, 3)]
        ),
        activation=pg.oneof(["relu", "tanh", "logistic"]),
        log_rate=pg.floatv(-3.0, -1.5),
    )
