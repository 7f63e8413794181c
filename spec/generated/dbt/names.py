"""names.py LAUNCHER [CASES KEPT]: has dbt parse each case, and leaves its manifest.json in the case's folder.

It prints a line of JSON for each case, or dbt's version if there are none. It connects to nothing.
The folder KEPT holds the answers by a hash of the question, so that dbt is asked once.
"""
import gc
import hashlib
import json
import os
import runpy
import shutil
import sys
from pathlib import Path
from unittest import mock

os.environ["DO_NOT_TRACK"] = "1"
launcher, *arguments = sys.argv[1:]

# The launcher knows where its dbt is installed.
answers, sys.stdout, sys.argv = sys.stdout, sys.stderr, [launcher, "--help"]
try:
    runpy.run_path(launcher, run_name="__main__")
except SystemExit:
    pass

from dbt.cli.main import dbtRunner
from dbt.task.run import ModelRunner
from dbt.version import __version__ as version
from dbt_common.tests import enable_test_caching

enable_test_caching()  # or most of the time goes on dbt's own macros
gc.freeze()
gc.set_threshold(100_000)


def pointers(manifest):
    """The names of the views of latest versions, which only a run would show."""
    if not hasattr(ModelRunner, "_should_create_latest_version_pointer"):
        return {}
    return {
        key: (node.config.latest_version_pointer.alias or node.name).strip()
        for key, node in manifest.nodes.items()
        if node.resource_type == "model" and ModelRunner._should_create_latest_version_pointer(None, node)
    }


def parse(case, kept):
    command = ["parse", "--no-partial-parse", "--no-version-check", "--no-send-anonymous-usage-stats", "--no-write-json"]
    command += ["--log-level", "none", "--log-level-file", "none", "--profiles-dir", "."]
    command += ["--target", case["target"], "--vars", json.dumps(case.get("vars", {}))]
    with mock.patch.dict(os.environ, case["env"]):
        result = dbtRunner().invoke(command)
    if not result.success:
        return {"rejected": f"{type(result.exception).__name__}: {result.exception}"}
    result.result.write(str(kept / "manifest.json"))
    return {"pointers": pointers(result.result)}


def answer(case, folder):
    os.chdir(case.pop("folder"))
    kept = folder / hashlib.sha256(json.dumps([version, case], sort_keys=True).encode()).hexdigest()
    if not (kept / "answer.json").exists():
        kept.mkdir(parents=True, exist_ok=True)
        (kept / "answer.json").write_text(json.dumps(parse(case, kept)))
    if (kept / "manifest.json").exists():
        shutil.copy(kept / "manifest.json", ".")
    return (kept / "answer.json").read_text()


if arguments:
    cases, folder = json.loads(Path(arguments[0]).read_text()), Path(arguments[1]).resolve()
    for case in cases:
        print(answer(case, folder), file=answers, flush=True)
else:
    print(version, file=answers, flush=True)
