"""Prints CI's closing line. Usage: count_results.py REPORT_FOLDER TEST_STATUS LINT_STATUS."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main(folder: str, test_status: str, lint_status: str) -> int:
    passed = failed = skipped = 0
    for report in Path(folder).glob("*.xml"):
        for case in ElementTree.parse(report).iter("testcase"):
            outcomes = {child.tag for child in case}
            if outcomes & {"failure", "error"}:
                failed += 1
            elif "skipped" in outcomes:
                skipped += 1
            else:
                passed += 1
    # A build that breaks, or a test program that crashes, leaves no report to say so.
    if test_status != "0" or passed == 0:
        failed = max(failed, 1)
    if lint_status != "0":
        failed += 1
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
