"""Checks start from what the baseline's check built, and from nothing that a maker could have written."""

import os

import pytest

from activities.environment.build_caches import warmest
from activities.environment.contents import MOST_FILES_COPIED
from tests.support.needs import needs
from tests.support.repos import BROKEN, FIXED, repository, write
from tests.support.workspace import in_one_way

# A build that goes by times and leaves old objects lying, as real ones do.
MAKEFILE = """all: $(patsubst %.c,target/%.o,$(wildcard *.c))
\t@cat target/*.o
target/%.o: %.c
\t@mkdir -p target; touch target/CACHEDIR.TAG; cp $< $@; echo built $<
"""
SOURCES = {"Makefile": MAKEFILE, "a.c": "a\n", "b.c": "b\n"}
COUNT = "mkdir -p ~/.cache; echo x >> ~/.cache/runs; wc -l < ~/.cache/runs"


async def test_only_what_changed_is_built_again(person):
    repository(person.repo, SOURCES)
    run = await person.prepare()
    assert await run.check("make") == "built a.c\nbuilt b.c\na\nb"
    for text in ("A\n", "α\n"):
        assert await run.check("make", {"a.c": text}) == f"built a.c\n{text}b"
    assert await run.maker("make") == "a\nb"
    async with run.workspace() as workspace:
        assert workspace.snapshot() == run.baseline.snapshot


@in_one_way
async def test_nothing_built_from_a_deleted_file_is_left(person):
    repository(person.repo, SOURCES)
    run = await person.prepare()
    await run.check("make")
    assert await run.check("make", {"b.c": None}) == "built a.c\na"


@in_one_way
async def test_a_changed_default_is_not_hidden_by_what_cmake_remembers(person):
    needs("cmake", "make")
    lists = 'project(p NONE)\noption(FAST "" {})\nmessage(STATUS "fast ${{FAST}}")\n'
    repository(person.repo, {"CMakeLists.txt": lists.format("OFF")})
    run, line = await person.prepare(path=os.get_exec_path()), "cmake -Wno-dev -B build | grep fast"
    assert await run.check(line) == "-- fast OFF"
    assert await run.check(line, {"CMakeLists.txt": lists.format("ON")}) == "-- fast ON"


@in_one_way
async def test_what_maven_built_during_setup_goes_with_its_source(person):
    repository(person.repo, {"pom.xml": "", "a.txt": "", "b.txt": "b"})
    built = "mkdir -p target/{maven-status,classes,dependency}; cp *.txt target/classes"
    run, line = (
        await person.prepare(setup=f"{built}; touch target/dependency/c.jar"),
        f"{built}; ls target/*/*",
    )
    assert (await run.check(line, {"b.txt": None})).split() == [
        "target/classes/a.txt",
        "target/dependency/c.jar",
    ]


@in_one_way
async def test_a_change_counts_though_it_was_written_before_another_workspace_built(person):
    repository(person.repo, SOURCES)
    run = await person.prepare()
    await run.check("make", {"a.c": "A\n"})
    await run.check("make", name="other checks")
    assert await run.check("make", {"a.c": "A\n"}) == "built a.c\nA\nb"


@pytest.mark.parametrize("cached_files", [0, MOST_FILES_COPIED])
async def test_the_home_is_as_the_baselines_check_left_it(person, cached_files):
    repository(person.repo, {"a": ""})
    run = await person.prepare()
    assert await run.check(f"(cd ~; touch $(seq 0 {cached_files})); {COUNT}") == "1"
    assert warmest(run.environment).home.is_mounted == bool(cached_files)
    assert [await run.maker(COUNT) for _ in range(2)] == ["2", "3"]
    assert [await run.check(COUNT, {"a": text}) for text in "xy"] == ["2", "2"]


@in_one_way
async def test_copies_are_made_ahead_only_where_no_agent_has_one(person):
    repository(person.repo, {"a": ""})
    run = await person.prepare()
    await run.maker("touch unsaved")
    async with run.project.workspaces.preparing(
        ["maker", "verifier"], run.baseline.snapshot, run.environment
    ):
        pass
    ahead = run.project.workspaces.folder / "verifier/1/work"
    assert (ahead / "a").exists() and await run.maker("ls") == "a\nunsaved"
    async with run.workspace("verifier") as workspace:
        assert workspace.folder == ahead


@in_one_way
async def test_other_output_of_the_baseline_cannot_pass_for_the_works(person):
    repository(person.repo, {".gitignore": "out\n", "generate": "mkdir -p out; touch out/made"})
    run = await person.prepare()
    await run.check("sh generate; test -e out/made")
    await run.check("sh generate; test -e out/made", {"generate": ""}, exit_code=1)


@in_one_way
async def test_an_edit_of_the_same_size_in_the_same_second_is_not_hidden_by_bytecode(person):
    repository(person.repo, {"calc.py": BROKEN})
    run, line = await person.prepare(), "python3 -S -c 'import calc; print(calc.double(5))'"
    assert await run.check(line) == "7"
    assert await run.check(f"ls __pycache__ >/dev/null && {line}", {"calc.py": FIXED}) == "10"
    # A second check meets the baseline only after the work, as when a person corrects one.
    for _ in range(3):
        line += " "
        assert await run.check(line) == "7"
        assert await run.check(line, {"calc.py": FIXED}) == "10"


@pytest.mark.parametrize("way", ["overlays", "nono"])
async def test_what_a_hidden_check_built_reaches_no_maker(person, tmp_path):
    repository(person.repo, SOURCES)
    hidden = write(tmp_path / "hidden", {"c.c": "31337\n"}) / "c.c"
    run = await person.prepare(
        criteria=[{"id": "a", "text": "It passes", "check": "make", "hidden": [str(hidden)]}]
    )
    assert "31337" in await run.check("make; cp c.c ~", hidden=run.baseline.hidden["a"])
    assert "31337" not in await run.maker("grep -rhs . . ~; true")
