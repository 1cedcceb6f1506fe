"""A tiny project for each ecosystem, in which `double` adds two instead of doubling."""

import hashlib
import io
import json
import re
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.support.repos import write

DEBIANS_JARS = Path("/usr/share/maven-repo")


@dataclass(frozen=True)
class Sample:
    programs: tuple[str, ...]
    check: str
    source: str  # the file with the bug
    files: dict[str, str]
    lock: str = "true"
    serve: Callable[[Path, Path], None] = lambda home, registry: None  # its dependencies, from a mirror

    def fixed(self, remark=""):
        return {self.source: self.files[self.source].replace("n + TWO", f"n * TWO{remark}")}


def serve_go_modules(home, registry):
    for name, code in {"two": "const N = 2", "one": "const N = 1"}.items():
        module, archive = f"module example.test/{name}\n", io.BytesIO()
        with zipfile.ZipFile(archive, "w") as packed:
            packed.writestr(f"example.test/{name}@v1.0.0/go.mod", module)
            packed.writestr(f"example.test/{name}@v1.0.0/{name}.go", f"package {name}\n{code}\n")
        versions = {"v1.0.0.mod": module, "v1.0.0.info": '{"Version":"v1.0.0"}', "list": "v1.0.0\n"}
        write(registry / f"example.test/{name}/@v", versions | {"v1.0.0.zip": archive.getvalue()})
    write(home, {".config/go/env": f"GOPROXY={registry.as_uri()}\nGOSUMDB=off\n"})


def serve_crates(home, registry):
    files = {
        "Cargo.toml": '[package]\nname = "two"\nversion = "1.0.0"\n',
        "src/lib.rs": "pub const N: i32 = 2;",
    }
    write(registry / "source", files)
    with tarfile.open(crate := registry / "two-1.0.0.crate", "w:gz") as packed:
        packed.add(registry / "source", "two-1.0.0")
    checksum = hashlib.sha256(crate.read_bytes()).hexdigest()
    entry = {"name": "two", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    write(registry, {"index/3/t/two": json.dumps(entry)})
    sources = f'[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nlocal-registry = "{registry}"\n'
    write(home, {".cargo/config.toml": sources})


def serve_jars(home, _, jars=DEBIANS_JARS):
    mirror = f"<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{jars.as_uri()}</url></mirror>"
    write(home, {".m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})


def _in_debians_version(group, name):
    versions = (each.name for each in DEBIANS_JARS.joinpath(*group.split("."), name).glob("[0-9]*[0-9]"))
    newest = max(versions, key=lambda version: [*map(int, re.findall(r"\d+", version))], default="")
    return f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{newest}</version>"


_PLUGINS = "".join(
    f"<plugin>{_in_debians_version('org.apache.maven.plugins', f'maven-{name}-plugin')}</plugin>"
    for name in ("resources", "compiler", "surefire")
)
_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>test.example</groupId><artifactId>calc</artifactId><version>1.0</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
</properties>
<dependencies><dependency>{_in_debians_version("junit", "junit")}<scope>test</scope></dependency>
</dependencies>
<build><plugins>{_PLUGINS}</plugins></build>
</project>
"""

GO = Sample(
    ("go",),
    "go test ./...",
    "calc.go",
    {
        "go.mod": "module example.test/calc\n\ngo 1.19\n\nrequire example.test/two v1.0.0\n",
        "calc.go": 'package calc\n\nimport "example.test/two"\n\nconst TWO = two.N\n\n'
        "func Double(n int) int { return n + TWO }\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\n'
        "func TestDouble(t *testing.T) { if Double(5) != 10 { t.Fatal(Double(5)) } }\n",
    },
    "go mod tidy",
    serve_go_modules,
)
RUST = Sample(
    ("cargo", "cc"),
    "cargo test",
    "src/lib.rs",
    {
        ".gitignore": "/target\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n'
        '[dependencies]\ntwo = "1"\n',
        "src/lib.rs": "const TWO: i32 = two::N;\npub fn double(n: i32) -> i32 { n + TWO }\n",
        "tests/double.rs": "#[test]\nfn doubles() { assert_eq!(calc::double(5), 10); }\n",
    },
    "cargo generate-lockfile",
    serve_crates,
)
JAVA = Sample(
    ("mvn", "javac"),
    "mvn -q test",
    "src/main/java/Calc.java",
    {
        ".gitignore": "target/\n",
        "pom.xml": _POM,
        "src/main/java/Calc.java": "class Calc {\n  static final int TWO = 2;\n"
        "  static int twice(int n) { return n + TWO; }\n}\n",
        "src/test/java/CalcTest.java": "public class CalcTest {\n"
        "  @org.junit.Test public void doubles() { org.junit.Assert.assertEquals(10, Calc.twice(5)); }\n}\n",
    },
    serve=serve_jars,
)
C = Sample(
    ("cmake", "make", "cc"),
    "cmake --build build && ctest --test-dir build",
    "calc.c",
    {
        ".gitignore": "build/\n",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(calc C)\nenable_testing()\n"
        "add_executable(doubles calc.c test.c)\nadd_test(doubles doubles)\n",
        "calc.c": "#define TWO 2\nint twice(int n) { return n + TWO; }\n",
        "test.c": "int twice(int);\nint main(void) { return twice(5) != 10; }\n",
    },
)
PYTHON = Sample(
    ("python3",),
    "python3 -m unittest",
    "calc.py",
    {
        "calc.py": "TWO = 2\n\ndef double(n):\n    return n + TWO\n",
        "test_calc.py": "import calc, unittest\n\nclass Double(unittest.TestCase):\n"
        "    def test_five(self):\n        self.assertEqual(calc.double(5), 10)\n",
    },
)
NODE = Sample(
    ("npm",),
    "npm test",
    "calc.js",
    {
        "package.json": json.dumps({"name": "calc", "scripts": {"test": "node --test"}}),
        "calc.js": "const TWO = 2\nexports.double = (n) => n + TWO\n",
        "calc.test.js": "require('node:test')('doubles', () => "
        "require('node:assert').equal(require('./calc').double(5), 10))\n",
    },
)
