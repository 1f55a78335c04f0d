"""Iceberg's Java library, from the Maven project in tests/interop/java, and Firn's plug-in."""

import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from contract import ROOT
from tables import short

PROJECT = ROOT / "tests" / "interop" / "java"
CLIENT = ROOT / "client" / "java"
PLUGIN = "firn.iceberg.FirnCatalog"
STOCK = "org.apache.iceberg.rest.RESTCatalog"
BUILD = ROOT / "build" / "java"
# For JVMs that share two cores with a server.
FRUGAL = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
CACHE = Path(os.environ.get("FIRN_CACHE", Path.home() / ".cache" / "firn"))


def maven(*arguments, project=PROJECT):
    command = ["mvn", "--batch-mode", "--quiet", *arguments]
    result = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr


def download(group, name, version, kind="jar"):
    """One file from Maven, without its dependencies."""
    file = CACHE / "downloads" / f"{name}-{version}.{kind}"
    if not file.exists():
        artifact = f"-Dartifact={group}:{name}:{version}:{kind}"
        maven("dependency:copy", artifact, f"-DoutputDirectory={file.parent}")
    return file


@functools.cache
def plugin_jar():
    """Builds client/java, unless its jar is newer than all that goes into it."""
    inputs = [CLIENT / "pom.xml", *CLIENT.glob("src/**/*"), *ROOT.glob("proto/**/*")]
    built = list(CLIENT.glob("target/firn-iceberg-runtime*.jar"))
    if not built or built[0].stat().st_mtime < max(file.stat().st_mtime for file in inputs):
        maven("package", project=CLIENT)
    (jar,) = CLIENT.glob("target/firn-iceberg-runtime*.jar")
    return jar


def junit(name, server, folder, catalog=STOCK):
    """Runs a test class against the server, and returns how many of its tests ran and the names
    of those that did not. Tests that choose a location take one in `folder`."""
    uri = folder.as_uri().replace("file://", "file:")  # As Java spells it.
    options = f"-Dfirn.uri={server.rest.uri} -Dfirn.folder={uri} -Dfirn.catalog={catalog}"
    jar = f"-Dmaven.test.additionalClasspath={plugin_jar()}"
    maven("test", f"-Dtest={name}", f"-DargLine={options}", jar)
    report = ElementTree.parse(BUILD / "surefire-reports" / f"TEST-firn.{name}.xml")
    cases = report.findall("testcase")
    skipped = {case.get("name") for case in cases if case.find("skipped") is not None}
    return len(cases) - len(skipped), skipped


@functools.cache
def dependencies(project, *options):
    """Compiles a Maven project with its tests, and returns the jars that it depends on."""
    with tempfile.NamedTemporaryFile("r") as listing:
        goals = "test-compile", "dependency:build-classpath", f"-Dmdep.outputFile={listing.name}"
        maven(*goals, *options, project=project)
        return [Path(jar) for jar in Path(listing.name).read_text().split(":")]


def class_path(*entries):
    return os.pathsep.join(map(str, entries))


class Driver:
    """Driver.java, on the REST catalog at `uri`. A `table` of None is one of the library's own.
    With `release`, it runs on that older release of the library's core, which cannot read rows.
    `properties` are the catalog's."""

    def __init__(
        self, uri=None, *jvm_flags, main="Driver", release=None, catalog=STOCK, properties=None
    ):
        parts = ("api", "core") if release else ()
        older = [download("org.apache.iceberg", f"iceberg-{part}", release) for part in parts]
        options = [
            "-cp",
            class_path(*older, BUILD / "test-classes", *dependencies(PROJECT), plugin_jar()),
        ]
        options += [f"-Dfirn.uri={uri}", f"-Dfirn.catalog={catalog}"]
        options += [f"-Dcatalog.{key}={value}" for key, value in (properties or {}).items()]
        command = ["java", *jvm_flags, *options, f"firn.{main}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def ask(self, action, table=None, **request):
        line = json.dumps({"do": action, "table": table and str(table), **request})
        print(line, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"Java has stopped, at {line}"
        return json.loads(answer)

    def plan(self, table=None):
        """As Table.plan."""
        return {short(k): [short(each) for each in v] for k, v in self.ask("plan", table).items()}

    def begin(self, table, write, name="write"):
        """Returns the function that commits, and says "OK" or why not."""
        self.ask("begin", table, write=write, **{"as": name})
        return lambda: self.ask("commit", **{"as": name})
