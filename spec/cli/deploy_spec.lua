local Background = require("spec.support.background")
local Database = require("spec.support.postgres")
local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local dbt_projects = require("spec.owners.dbt.projects")
local json = require("vlroute.native.json")

local function install(box, name, script)
  box:write({ ["bin/" .. name] = "#!/bin/bash\n" .. script .. "\n" }):shell("chmod +x bin/" .. name)
  box.env.PATH = box:file("bin") .. ":" .. os.getenv("PATH")
end

-- Installs a `sqlmesh` that leaves the warehouse and the state as `change` does, and then runs `script`.
local function prepare_plan(box, change, script)
  box:shell("rm -f before; cp db.duckdb before")
  change()
  box:shell("mv db.duckdb after; mv before db.duckdb")
  install(box, "sqlmesh", "touch ran; echo planned; cp after db.duckdb\n" .. (script or ""))
end

describe("vlroute deploy", function()
  local box = Sandbox.each()
  local mesh

  local function next_plan(environment, models, script, fields)
    prepare_plan(box, function()
      mesh:plan(environment, models, fields):store(box):build(box)
    end, script)
  end

  local function deploy(arguments)
    return Sandbox.actions(assert(json.decode(box:ok("deploy --yes --format json " .. arguments).out)))
  end

  local function refuses(arguments, ...)
    local err = box:fails("deploy " .. arguments, ...)
    assert.is_false(box:exists("ran"))
    return err
  end

  before_each(function()
    Mesh.project(box, "owner: sqlmesh")
    mesh = Mesh.new()
    next_plan("prod", { { "db.s.m" } })
  end)

  it("publishes what the command built, and keeps the command's output out of its own", function()
    local result = box:ok("deploy --yes --format json -- sqlmesh plan --format=x")
    assert.same({ "publish pub.s.m" }, Sandbox.actions(assert(json.decode(result.out))))
    assert.equal("planned\n", result.err)
    assert.same({ "s__m__1" }, box:column("SELECT origin FROM pub.s.m"))
  end)

  it("gives the command its words untouched, its input, and no lock or ignored signal", function()
    local script = [[printf '%s|' "$@"; cat; ls -l /proc/$$/fd; bash -c 'kill -XFSZ $$'; echo "signalled $?"]]
    next_plan("prod", { { "db.s.m" } }, "ulimit -c 0; " .. script)
    local err = box:shell([[echo typed | "$VLROUTE" deploy -y -- bin/sqlmesh plan -s 'a $b' -- --help]]).err
    assert.matches("plan|-s|a $b|--|--help|typed", err, 1, true)
    assert.matches("signalled 153", err, 1, true)
    assert.not_matches("state/lock", err, 1, true)
  end)

  it("reads the config again after the command", function()
    next_plan("prod", { { "db.s.m" } }, "sed -i s/pub/later/ vlroute.yaml")
    assert.same({ "publish later.s.m" }, deploy("-- sqlmesh plan"))
  end)

  it("does not run the command without --yes, or with a fault in the config or a policy", function()
    refuses("-- sqlmesh plan", "pass --yes")
    box:write({ ["extra/routing.lua"] = "return {" })
    refuses("--yes --policies extra -- sqlmesh plan", "routing.lua")
    box:edit("vlroute.yaml", "owner: sqlmesh", "owner: vlroute")
    refuses("--yes -- sqlmesh plan", "set tables.owner to sqlmesh")
    box:write({ ["vlroute.yaml"] = "gateways: [" })
    refuses("--yes -- sqlmesh plan", "vlroute.yaml:")
  end)

  it("wants a command after --", function()
    for _, arguments in ipairs({ "deploy", "deploy prod --", "deploy sqlmesh plan", "deploy -- ''" }) do
      local result = box:run(arguments)
      assert.equal(2, result.status)
      assert.matches("put it after `--`", result.err, 1, true)
    end
    assert.matches("-- COMMAND...", box:ok("deploy --help").out, 1, true)
  end)

  it("says why a program cannot be run, and shows none of its arguments", function()
    box:write({ plain = "" })
    for command, fragment in pairs({
      ["no-such-program hunter2"] = "cannot run no-such-program: there is no such program",
      ["./plain hunter2"] = "Permission denied",
      ["TOKEN=hunter2 sqlmesh plan"] = "no shell reads the command",
      ["'sqlmesh plan hunter2'"] = "no shell reads the command",
      ["false hunter2"] = "failed with status 1",
    }) do
      assert.not_matches("hunter2", refuses("--yes -- " .. command, fragment), 1, true)
    end
  end)

  it("takes the environment from SQLMesh's command, even behind a wrapper", function()
    deploy("-- sqlmesh plan")
    next_plan("dev", { { "db.s.m", version = "2" } })
    local command = "-- env -u sqlmesh sqlmesh --log-file-dir logs plan -s 2024 --select-model=s.m Dev --auto-apply"
    assert.same({ "publish pub.s__dev.m" }, deploy(command))
    assert.same({}, deploy("dev " .. command))
  end)

  it("takes the projects, the gateway and the variables' file from it too", function()
    local gateway = "%s: {connection: {type: duckdb, database: %s.duckdb}}"
    box:write({
      ["p/config.yaml"] = ("project: a\ngateways: {%s, %s}"):format(
        gateway:format("first", "none"),
        gateway:format("main", "db")
      ),
      ["p/vlroute.yaml"] = box:read("vlroute.yaml"):gsub("pub", [["{{ env_var('WHERE') }}"]]),
      ["vlroute.yaml"] = false,
      named = "WHERE=there\n",
    })
    assert.same({ "publish there.s.m" }, deploy("-- sqlmesh -pp --gateway main --dotenv named plan"))
  end)

  it("refuses to apply anything other than what the command plans", function()
    refuses("prod --yes -- sqlmesh plan dev", "differ in their environment", "the command: dev")
    refuses("dev --yes -- sqlmesh plan", "the command: prod, as it names none")
    refuses("--yes -p . -- sqlmesh --paths=bin plan", "differ in their projects")
    refuses("--yes --gateway main -- sqlmesh --gateway other plan", "differ in their gateway")
    refuses("--yes -- sqlmesh plan ''", "is a variable not set?")
    refuses("--yes -- sqlmesh plan --new-option value dev", "more than one word")
    assert.same({ "publish pub.s.m" }, deploy('prod -p . --gateway main -- sqlmesh -p "$PWD" --gateway MAIN plan'))
  end)

  it("only repairs the views that it has when the command fails", function()
    deploy("-- sqlmesh plan")
    prepare_plan(box, function()
      mesh:plan("prod", { { "db.s.m" }, { "db.s.new" } }):store(box):build(box)
      box:sql("CREATE OR REPLACE VIEW db.s.m AS SELECT 1 AS one, 2 AS two; DROP VIEW pub.s.m")
    end, "exit 7")
    box:fails("deploy --yes -- sqlmesh plan", "failed with status 7, so nothing new was published", "repaired 1 view")
    assert.same({ "2" }, box:column("SELECT two FROM pub.s.m"))
    assert.same(
      { "m" },
      box:column("SELECT view_name FROM duckdb_views() WHERE database_name = 'pub' AND NOT internal")
    )
  end)

  for _, signal in ipairs({ "TERM", "INT" }) do
    it(("holds the lock, passes SIG%s on, and then publishes nothing"):format(signal), function()
      next_plan(
        "prod",
        { { "db.s.m" } },
        "trap 'exit 0' INT TERM; echo ready; for i in {1..600}; do sleep .1; done; exit 9"
      )
      local run = Background.start(box, "deploy --yes -- sqlmesh plan")
      run:await("err", "ready")
      box:fails("apply --yes", "the store is locked: deploy prod by tester")
      local began = os.time()
      run:signal(signal)
      local result = run:finish()
      assert.is_true(os.time() - began < 30)
      assert.equal(1, result.status)
      assert.matches("the command was interrupted", result.err, 1, true)
      assert.is_false(box:exists("pub.duckdb"))
    end)
  end

  it("says that the command succeeded when only the apply fails", function()
    box:fails("deploy --yes -- true", "the command succeeded, but the apply after it did not", "vlroute apply prod")
  end)

  it("warns if the command leaves an export of the state as it was", function()
    Mesh.project(box)
    mesh:export(box)
    assert.matches("state.json: the command did not write", box:ok("deploy --yes -- sqlmesh plan").err, 1, true)
    mesh:export(box, "next.json")
    assert.equal("", box:ok("deploy --yes -- cp next.json state.json").err)
  end)

  local function does_not_wait_for_itself(inner)
    next_plan("prod", { { "db.s.m" } }, '"$VLROUTE" environments && timeout 30 "$VLROUTE" ' .. inner)
    box:fails("deploy --yes -- sqlmesh plan", "locked by the `vlroute deploy` that started this", "status 1,")
  end

  it("does not let its own command wait for its lock", function()
    does_not_wait_for_itself("apply --yes --wait")
    does_not_wait_for_itself('deploy --yes --state other -- "$VLROUTE" apply --yes --wait')
  end)

  Database.describe("with a shared store", function()
    local db = Database.each()

    it("does not let its own command wait for the lock, from whichever folder", function()
      box:write({ ["vlroute.yaml"] = box:read("vlroute.yaml") .. "state: {connection: " .. db:connection() .. "}" })
      does_not_wait_for_itself("apply --yes --wait --state other")
      assert.same({ "publish pub.s.m" }, deploy("-- true"))
    end)
  end)

  it("is a function of the API", function()
    box:write({
      ["job.lua"] = [[
        local vlroute = require("vlroute")
        print(select(2, pcall(vlroute.deploy, { "sqlmesh", 1 })))
        print(select(2, pcall(vlroute.deploy, { "false" })))
        print(vlroute.deploy({ "sqlmesh", "plan" }).actions[1].op)]],
    })
    assert.matches("should be a list of strings.*failed with status 1.*publish\n$", box:ok("run job.lua").out)
  end)
end)

describe("vlroute deploy with dbt", function()
  local box = Sandbox.each()

  local function deploy(arguments, env)
    local result = box:ok("deploy --yes --format json " .. arguments, env)
    return Sandbox.actions(assert(json.decode(result.out))), result.err
  end

  local function writes_to(folder)
    install(box, "dbt", ("touch ran; mkdir -p %s; cp built.json %s/manifest.json"):format(folder, folder))
  end

  before_each(function()
    box:write(dbt_projects.shop({ ["built.json"] = dbt_projects.manifest({ ["model.shop.m"] = {} }) }))
    box:sql("CREATE SCHEMA wh.s; CREATE TABLE wh.s.m AS SELECT 1 AS id", "wh.duckdb")
    writes_to("target")
  end)

  it("takes the manifest that the command wrote", function()
    assert.same({ "publish pub.s.m" }, (deploy("-- dbt build -t prod")))
  end)

  it("finds it where --target-path puts it", function()
    writes_to("out")
    assert.same({ "publish pub.s.m" }, (deploy("-- dbt build --target-path out", { DBT_TARGET = "prod" })))
  end)

  it("takes the profile that the command names, whatever the variables say", function()
    box:shell("mkdir kept; mv profiles.yml kept")
    local env = { DBT_ENGINE_PROFILES_DIR = "nowhere", DBT_ENGINE_PROFILE = "other" }
    assert.same({ "publish pub.s.m" }, (deploy("-- dbt build -t prod --profiles-dir kept --profile shop", env)))
  end)

  it("does not take one that an earlier run left", function()
    box:shell("dbt")
    local actions, err = deploy("-- true")
    assert.same({}, actions)
    assert.matches("did not write this manifest, so vlroute reads the project's files", err, 1, true)
  end)

  it("does not run a command for another target than the environment's", function()
    box:fails("deploy --yes -- dbt build --target dev", "dbt's target prod, but dbt's command names dev")
    box:fails("deploy --yes -- dbt build", "names no target", "--target prod")
    box:fails("deploy nowhere --yes -- dbt build --target prod", 'no target "nowhere"')
    assert.is_false(box:exists("ran"))
  end)
end)
