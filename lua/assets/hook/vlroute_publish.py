"""Makes `sqlmesh plan` run `vlroute apply` when it has applied its changes.

Written by `vlroute init --hook`. SQLMesh calls it if its config has:

    after_all:
      - "@vlroute_publish()"

SQLMesh keeps a copy of this code in its state, so commit the file and put no secret in it.
"""

import inspect
import os
import shlex
import subprocess
import sys

from sqlmesh import macro
from sqlmesh.core.context import GenericContext
from sqlmesh.core.notification_target import NotificationEvent
from sqlmesh.utils.errors import SQLMeshError


@macro()
def vlroute_publish(evaluator):
    # Under `vlroute deploy`, that holds the store's lock, and applies when SQLMesh has ended.
    if evaluator.runtime_stage != "after_all" or os.environ.get("VLROUTE_DEPLOY"):
        return None
    context = vlroute_find_context()
    command = context and vlroute_command(context, evaluator.this_env)
    if command:
        vlroute_run_after_plan(context, command)
    return None


def vlroute_find_context():
    """The context that is applying a plan. There is none in `sqlmesh run`, which changes no view."""
    frame = inspect.currentframe()
    while frame:
        caller = frame.f_locals.get("self") if frame.f_code.co_name == "apply" else None
        if isinstance(caller, GenericContext):
            return caller
        frame = frame.f_back
    return None


def vlroute_command(context, environment):
    """None if no loaded project has the hook: SQLMesh also runs the after_all of the others in its state."""
    projects = []
    for path, config in context.configs.items():
        if any("@vlroute_publish" in statement.lower() for statement in config.after_all or []):
            projects += ["-p", os.path.relpath(path)]
    if not projects:
        return None
    gateway = ["--gateway", context.gateway] if context.gateway else []
    return ["vlroute", "apply", environment, "--yes", "--wait", "30m"] + projects + gateway


def vlroute_run_after_plan(context, command):
    """Waits for SQLMesh to announce the plan's end, so that every other after_all statement has run by then."""
    manager = context.notification_target_manager
    if "notify" in vars(manager):  # another project's call came first
        return
    notify = manager.notify

    def publish_then_notify(event, *args, **kwargs):
        if event in (NotificationEvent.APPLY_END, NotificationEvent.APPLY_FAILURE):
            del manager.notify
            # A failure by now is of an after_all statement. The environment has changed all the same.
            fault = vlroute_run(context, command)
            if fault and event == NotificationEvent.APPLY_END:
                notify(NotificationEvent.APPLY_FAILURE, *args, exc=fault, **kwargs)
                raise SQLMeshError(fault)
            if fault:
                print(fault, file=sys.stderr)
        notify(event, *args, **kwargs)

    manager.notify = publish_then_notify


def vlroute_run(context, command):
    """Returns what went wrong, or None."""
    # Only one process can have a DuckDB file open. SQLMesh connects again when it needs to.
    for adapter in context.engine_adapters.values():
        if adapter.dialect == "duckdb":
            adapter.close()
    context.state_sync.close()
    sys.stdout.flush()
    try:
        if subprocess.run(command, stdin=subprocess.DEVNULL).returncode == 0:
            return None
        cause = "vlroute failed, as it says above"
    except OSError as error:
        cause = f"vlroute cannot be run from the PATH ({error.strerror})"
    return (
        f"SQLMesh has applied the plan, but its views are not published: {cause}. "
        f"A plan without changes will not try again, so put that right and run: {shlex.join(command)}"
    )
