"""What every way to install must give."""

from harness import ROOT

DIST = ROOT / "build/dist"
TRY_IT = """
    test "$(id -u)" = 1000
    shunter --version
    echo content | shunter storage cp - gs://data/x
    shunter run --workers 2 --reducers 1 -- sh -c \\
      'echo "rank $RANK of $WORLD_SIZE: $(cat /gcs/data/x)"; touch $RANK
       until test -e 0 -a -e 1; do sleep 0.1; done'
    shunter backup copy
    shunter stop
    shunter --state copy jobs list
"""
ALL_REDUCE = """
    cat >sum.py <<'END'
    import numpy
    from shunter.collective import Group
    with Group() as group:
        values = numpy.ones(3, "float32")
        group.allreduce(values)
    print("sum", values[0])
    END
    shunter run --workers 2 --reducers 1 -- python3 sum.py
"""


def assert_it_works(root, setup=""):
    said = root.as_user(f"    {setup}{TRY_IT}")
    for text in ("shunter 0.", "rank 0 of 2: content", "rank 1 of 2: content", "SUCCEEDED"):
        assert text in said
    assert root.as_user(f"    {setup}{ALL_REDUCE}").count("sum 2.0") == 2
