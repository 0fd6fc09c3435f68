"""What a pipeline's run takes over from earlier ones, and what it must not."""

import os
import shutil

from kfp import dsl
from members import Member
from pipeline_runs import RUNS, Run, read, request_for, shell, write

RAN = {"write": "SUCCEEDED", "read": "SUCCEEDED"}
CACHED = {"write": "SKIPPED", "read": "SKIPPED"}


def pair(name="pair", cache=True):
    @dsl.pipeline(name=name)
    def pipeline(text: str = "one"):
        read(data=write(text=text).set_caching_options(cache).output).set_caching_options(cache)

    return pipeline


def file_of(shunter, run):
    return shunter.state / "buckets" / run.artifact("write")["uri"].removeprefix("gs://") / "file"


def test_a_hit_needs_the_same_inputs_and_pipeline_and_caching_on(shunter):
    first, again = Run(shunter, pair()).wait(), Run(shunter, pair()).wait()
    assert (first.states, again.states) == (RAN, CACHED)
    assert (again.output("read"), again.artifact("write")) == ("one", first.artifact("write"))
    assert again.tasks["read"]["cachedFrom"] == first.tasks["read"]["name"]
    assert Run(shunter, pair(), text="two").wait().states == RAN
    assert Run(shunter, pair("other")).wait().states == RAN
    fresh = Run(shunter, pair(cache=False)).wait()
    assert fresh.states == RAN
    assert shunter.http("DELETE", f"/v1/{fresh.name}").status == 200
    assert Run(shunter, pair()).wait().artifact("write") == fresh.artifact("write")


def test_a_hit_whose_files_or_metadata_have_gone_or_changed_is_a_miss(shunter):
    run = Run(shunter, pair()).wait()
    for spoil in [
        lambda run: shutil.rmtree(file_of(shunter, run).parent),
        lambda run: file_of(shunter, run).write_text("two"),
        lambda run: file_of(shunter, run).with_name("more").touch(),
        lambda run: shunter.http("DELETE", f"/v1/{run.artifact('write')['name']}"),
        lambda run: shunter.http("DELETE", f"/v1/{run.tasks['write']['execution']}"),
    ]:
        spoil(run)
        run = Run(shunter, pair()).wait()
        assert (run.states, run.output("read")) == (RAN, "one")
    shunter.http("DELETE", f"/v1/{run.tasks['read']['execution']}")
    assert shunter.json("gc")["removed"]["cache"]["count"] == 1
    assert Run(shunter, pair()).wait().states == {"write": "SKIPPED", "read": "SUCCEEDED"}


def test_an_importer_keeps_its_artifact_until_the_files_change(shunter):
    def importing(reimport):
        @dsl.pipeline(name="importing")
        def pipeline(uri: str = "gs://b/data"):
            read(data=dsl.importer(uri, dsl.Dataset, reimport, {"from": uri}).output)

        return Run(shunter, pipeline).wait()

    file = shunter.bucket("b") / "data/file"
    file.parent.mkdir()
    file.write_text("old")
    first = importing(reimport=False)
    assert first.artifact("importer", "artifact")["metadata"] == {"from": "gs://b/data"}
    assert importing(reimport=False).states == {"importer": "SUCCEEDED", "read": "SKIPPED"}
    assert importing(reimport=True).states["read"] == "SUCCEEDED"
    file.write_text("newer")
    assert importing(reimport=False).output("read") == "newer"


def test_a_run_that_resumes_skips_what_succeeded_even_with_caching_off(shunter):
    @dsl.pipeline(name="fragile")
    def fragile():
        with dsl.ExitHandler(shell(script="true").set_caching_options(False)):
            with dsl.ParallelFor(["same", "same"]) as item:
                drawn = shell(script="date +%N", x=item).set_caching_options(False)
            shell(script='test -e "$HOME/go"').set_caching_options(False).after(drawn)

    def draws(run):
        return [run.output(name) for name in run.tasks if name.endswith("shell-2")]

    failed = Run(shunter, fragile).wait()
    assert failed.state == "FAILED"
    (shunter.work.parent / "go").touch()
    resumed = Run(shunter, fragile, labels={"shunter_resumes": failed.id}).wait()
    assert list(resumed.states.values()) == ["SUCCEEDED", "SUCCEEDED", "SKIPPED", "SKIPPED"]
    assert draws(resumed) == draws(failed)
    assert len(set(draws(failed))) == 2
    assert "shunter_resumes" not in resumed.job["labels"]


def test_members_have_caches_of_their_own_and_cannot_spoil_each_others(shunter):
    ada, bob = Member(shunter, "ada"), Member(shunter, "bob")
    hers = Run(ada, pair()).wait()
    assert (hers.states, Run(bob, pair()).wait().states) == (RAN, RAN)
    assert Run(ada, pair()).wait().states == CACHED
    resume = request_for(pair(), labels={"shunter_resumes": hers.id})
    assert "Only the owner" in bob.refused("POST", RUNS, resume)
    # As bob's job could, in a shared bucket.
    file = file_of(shunter, hers)
    before = file.stat()
    file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Run(ada, pair()).wait().output("read") == "one"
    assert Run(ada, pair()).wait().artifact("write") != hers.artifact("write")


def test_a_members_run_cannot_have_its_root_in_anothers_private_bucket(shunter):
    ada, bob = Member(shunter, "ada"), Member(shunter, "bob")
    ada.ok("POST", "/storage/v1/b?predefinedAcl=private", {"name": "hers"})
    assert "private bucket" in bob.refused("POST", RUNS, request_for(pair(), root="gs://hers/x"))
    assert Run(ada, pair(), root="gs://hers/x").wait().states == RAN
