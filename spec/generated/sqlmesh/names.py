"""names.py LAUNCHER CASES: prints, for each case, a line of JSON with the names that SQLMesh gives its models.

It runs SQLMesh's own config, loader and naming, and connects to nothing.
"""
import gc
import json
import logging
import os
import runpy
import sys
from unittest import mock

os.environ["MAX_FORK_WORKERS"] = "1"
os.environ["SQLMESH__DISABLE_ANONYMIZED_ANALYTICS"] = "true"
sys.dont_write_bytecode = True
launcher, cases = sys.argv[1:]

# The launcher knows where its SQLMesh is installed.
answers, sys.stdout, sys.argv = sys.stdout, sys.stderr, [launcher, "--version"]
try:
    runpy.run_path(launcher)
except SystemExit:
    pass

import duckdb, pandas  # here, so that each fork need not
from sqlglot import exp
from sqlmesh import Context
from sqlmesh.core.config.connection import ConnectionConfig, SnowflakeConnectionConfig
from sqlmesh.core.environment import Environment, EnvironmentNamingInfo
from sqlmesh.core.snapshot import Snapshot

logging.disable()
# So that no engine's driver is needed.
ConnectionConfig._connection_factory_with_kwargs = None
SnowflakeConnectionConfig._get_private_key = mock.Mock(return_value=None)
sys.modules["snowflake.connector.network"] = mock.Mock(DEFAULT_AUTHENTICATOR="SNOWFLAKE", OAUTH_AUTHENTICATOR="OAUTH")


def parts(table):
    return {key: part for key, part in dict(catalog=table.catalog, schema=table.db, name=table.name).items() if part}


def routes(case):
    context = Context(paths=case["folder"], gateway=case.get("gateway"), load=False)
    naming = EnvironmentNamingInfo.from_environment_catalog_mapping(
        context.config.environment_catalog_mapping,
        name=Environment.sanitize_name(case["environment"]),
        suffix_target=context.config.environment_suffix_target,
    )
    models = context._loaders[0].load().models
    for model in models.values():
        gateway = model.gateway or context.selected_gateway
        route = {"model": parts(exp.to_table(model.fqn)), "kind": model.kind.name.value, "gateway": gateway}
        if not model.kind.is_symbolic:
            dialect = context.engine_adapters[gateway].dialect
            name = Snapshot.from_node(model, nodes=models, ttl="in 1 week").qualified_view_name
            route["view"] = parts(name.table_for_environment(naming, dialect))
        yield route


def answer(case):
    try:
        return {"routes": list(routes(case))}
    except Exception as error:
        return {"rejected": f"{type(error).__name__}: {error}"}


# Each case gets a fork, since a project's normalization_strategy changes its dialect for the whole process.
gc.freeze()
for case in json.load(open(cases)):
    if os.fork() == 0:
        print(json.dumps(answer(case)), file=answers, flush=True)
        os._exit(0)
    if os.wait()[1] != 0:
        sys.exit(f"SQLMesh crashed on {case['folder']}")
