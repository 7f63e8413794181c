-- build/vlroute run bench/run.lua [NAME...]: measures vlroute beside its baselines, and prints a table of ratios.
-- DBT, SQLMESH and PYTHON name those programs; rows that need a missing one are skipped.
-- docs/performance.md has the method.
package.path = "bench/?.lua;" .. package.path
local dbt_project = require("dbt_projects")
local fs = require("vlroute.base.fs")
local measure = require("measure")
local projects = require("projects")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")
local wide_projects = require("wide_projects")

local VLROUTE, REPLAY = fs.canonical("/proc/self/exe"), fs.canonical("bench/replay.lua")
local ROOT = os.getenv("BENCH_FOLDER") or fs.canonical("build/bench")
local CAT = "find a/models b/models -type f -exec cat {} +"

---@param arguments string
---@return string
local function own(arguments)
  return ("%s %s -p a -p b"):format(VLROUTE, arguments)
end

---@param folder string
---@param command string
---@param before string? # run first each time, and not counted
---@return fun(): bench.Figure
local function timed(folder, command, before)
  return function()
    measure.run(folder, before or "true")
    return measure.once(folder, command)
  end
end

---Projects are kept between runs, since the large ones take minutes to deploy.
---@param name string
---@param count integer
---@param make fun(folder: string, count: integer)
---@return string folder
local function kept(name, count, make)
  local folder = ("%s/%s-%d"):format(ROOT, name, count)
  if not fs.is_file(folder .. "/ready") then
    measure.run(".", ("rm -rf '%s'"):format(folder))
    make(folder, count)
    measure.run(folder, "touch ready")
  end
  return folder
end

---@param count integer
---@param variant ("chain"|"deployed")?
---@return string folder
local function project(count, variant)
  return kept(variant or "files", count, function(folder)
    projects.sqlmesh(folder, count, variant == "chain")
    measure.run(folder, variant == "deployed" and own("apply --yes") or "true")
  end)
end

---@param file string
---@param pattern string # of a number in it, and what stands before that
---@return string # a command that makes it a number that it has not been
local function edit(file, pattern)
  return ([[sed -i -E "0,/%s/s//\1$(date +%%N)/" %s]]):format(pattern, file)
end

---@param folder string
---@return string # a fresh copy, whose model files are hard links
local function scratch_copy(folder)
  measure.run(ROOT, "rm -rf scratch && mkdir -p scratch/a scratch/b")
  measure.run(folder, "cp -r .vlroute *.duckdb ../scratch")
  -- Else each apply would first make sure that it is in the right folder, which a real project pays for once.
  measure.run(ROOT, "rm scratch/.vlroute/state/applied-from")
  measure.run(folder, "for p in a b; do cp $p/*.yaml ../scratch/$p && cp -rl $p/models ../scratch/$p; done && sync")
  return ROOT .. "/scratch"
end

---@param work string
---@param rounds integer
---@param first fun(): bench.Figure
---@param second fun(): bench.Figure
---@param most number
---@return bench.Figure
---@return bench.Figure
local function compare(work, rounds, first, second, most)
  local ours, theirs = measure.pair(rounds, first, second)
  measure.row(work, ours.seconds, theirs.seconds, "s", most)
  return ours, theirs
end

local BENCHMARKS = {}

function BENCHMARKS.startup()
  local repeated = "sh -c 'for i in $(seq 500); do %s; done'"
  compare(
    "500 times `--version`; `lua5.4 -e ''`",
    5,
    timed(ROOT, repeated:format(VLROUTE .. " --version")),
    timed(ROOT, repeated:format('lua5.4 -e ""')),
    4
  )
end

function BENCHMARKS.routes()
  local folder = project(10000)
  local routes, cat = own("routes --format json"), timed(folder, CAT)
  local cold =
    compare("`routes`, 10,000 models, cache deleted; `cat`", 9, timed(folder, routes, "rm -rf .vlroute"), cat, 1.5)
  compare("`routes`, cached; `cat`", 9, timed(folder, routes), cat, 1.5)
  measure.row("peak memory of `routes`; the target", cold.megabytes, 100, "MB", 1)
end

function BENCHMARKS.plan()
  local folder = project(10000, "deployed")
  local plan, cat = own("plan --exit-code"), timed(folder, CAT)
  local afresh = "rm -rf .vlroute/cache && " .. own("apply --yes")
  compare("`plan`, 10,000 models, nothing changed since an `apply`; `cat`", 5, timed(folder, plan, afresh), cat, 1.5)
end

function BENCHMARKS.edit()
  local deployed = project(10000, "deployed")
  local edit_query = edit("a/models/area_19/step_4999.sql", "(balance > )[0-9]+") -- no other model reads it
  local folder = scratch_copy(deployed)
  measure.run(folder, own("plan"))
  compare(
    "`plan`, 10,000 models, after one edit; `cat`",
    9,
    timed(folder, own("plan"), edit_query),
    timed(folder, CAT),
    1.5
  )
  local edit_first = edit("a/models/area_0/step_0.sql", "(CAST.)[0-9]+") -- hundreds read it
  compare(
    "the same, to a model of the first layer; `cat`",
    9,
    timed(folder, own("plan"), edit_first),
    timed(folder, CAT),
    1.5
  )
  ---@param command string
  local function edited(command)
    return function()
      return timed(
        scratch_copy(deployed),
        command,
        edit_query .. " && " .. own("plan --format sql --no-cache") .. " >edit.sql"
      )()
    end
  end
  local replay = ("%s run %s edit.sql"):format(VLROUTE, REPLAY)
  compare("`apply` of that edit; DuckDB alone", 5, edited(own("apply --yes")), edited(replay), 1.4)
end

function BENCHMARKS.dbt_files()
  local folder = kept("dbt-files", 10000, dbt_project)
  local routes, cat = VLROUTE .. " routes --format json", timed(folder, "find models -type f -exec cat {} +")
  local afresh = "rm -rf .vlroute"
  local cold =
    compare("`routes`, dbt's files, 10,000 models, cache deleted; `cat`", 9, timed(folder, routes, afresh), cat, 4)
  measure.row("its peak memory; the target", cold.megabytes, 100, "MB", 1)
  for work, command in
    tables.sorted({
      ["a model's schema"] = edit("models/area_7/step_360.sql", "(schema='area_)[0-9]+"),
      ["a property file"] = edit("models/area_7/schema.yml", "(after step )[0-9]+"),
    })
  do
    compare(("the same, after an edit to %s; `cat`"):format(work), 9, timed(folder, routes, command), cat, 1.5)
  end
end

function BENCHMARKS.dbt_parse()
  local dbt, folder = os.getenv("DBT"), kept("dbt-files", 1000, dbt_project)
  if not dbt then
    return print("skipped: DBT is not set")
  end
  local routes = timed(folder, VLROUTE .. " routes --format json", "rm -rf .vlroute")
  local parse = timed(folder, dbt .. " parse --no-send-anonymous-usage-stats", "rm -rf target logs")
  compare("`routes`, dbt's files, 1,000 models, cold; `dbt parse`", 7, routes, parse, 1 / 150)
end

function BENCHMARKS.sqlmesh_owned()
  local sqlmesh = os.getenv("SQLMESH")
  if not sqlmesh then
    return print("skipped: SQLMESH is not set")
  end
  local plan = sqlmesh .. " -p a -p b plan --no-prompts"
  local folder = kept("owned", 1000, function(folder, count)
    projects.sqlmesh(folder, count)
    projects.route(folder, "published", "tables: {owner: sqlmesh}\n")
    measure.run(folder, plan .. " --auto-apply && " .. own("apply --yes"))
  end)
  local work = "`plan`, 1,000 tables that SQLMesh owns, no change; `sqlmesh plan`"
  compare(work, 3, timed(folder, own("plan --exit-code")), timed(folder, plan), 1 / 400)
end

function BENCHMARKS.sqlmesh()
  local sqlmesh, folder = os.getenv("SQLMESH"), project(1000)
  if not sqlmesh then
    return print("skipped: SQLMESH is not set")
  end
  local clean = "rm -rf .vlroute .cache ?/.cache *.duckdb"
  local plan = sqlmesh .. " -p a -p b plan --no-prompts "
  compare(
    "`plan`, 1,000 models, cold; `sqlmesh plan --explain`",
    3,
    timed(folder, own("plan"), clean),
    timed(folder, plan .. "--explain", clean),
    1 / 200
  )
  compare(
    "first `apply`, 1,000 models; SQLMesh's",
    1,
    timed(folder, own("apply --yes"), clean),
    timed(folder, plan .. "--auto-apply", clean),
    1 / 10
  )
end

---@param count integer
local function move(count)
  local deployed = project(count, "deployed")
  ---@param command string
  local function moved(command)
    return function()
      local folder = scratch_copy(deployed)
      projects.route(folder, "moved")
      measure.run(folder, own("plan --format sql") .. " >move.sql")
      return measure.once(folder, command)
    end
  end
  local work = ("moving %d views, the whole `apply`; DuckDB alone"):format(count)
  compare(
    work,
    count > 1000 and 5 or 15,
    moved(own("apply --yes")),
    moved(("%s run %s move.sql"):format(VLROUTE, REPLAY)),
    count > 1000 and 1.3 or 1.25
  )
end

function BENCHMARKS.move()
  move(1000)
end

function BENCHMARKS.move_many()
  move(10000)
end

function BENCHMARKS.dbt()
  local python, folder = os.getenv("PYTHON"), ROOT .. "/dbt"
  if not python then
    return print("skipped: PYTHON is not set")
  elseif not fs.is_file(folder .. "/manifest.json") then
    projects.dbt(folder, 10000)
  end
  local routes = timed(folder, VLROUTE .. " routes --format json --no-cache --dbt-manifest manifest.json")
  local load = timed(folder, python .. [[ -c "import json; json.load(open('manifest.json'))"]])
  compare(
    ("`routes`, a dbt manifest of %d MB; `json.load`"):format(
      #fs.read_bytes(folder .. "/manifest.json", 1 << 30) // 1000000
    ),
    5,
    routes,
    load,
    1
  )
end

---@param work string
---@param large fun(): bench.Figure
---@param small fun(): bench.Figure
---@param most number
local function growth(work, large, small, most)
  local big, little = compare(work, 5, large, small, most)
  measure.row("its memory", big.megabytes, little.megabytes, "MB", most)
end

function BENCHMARKS.scale()
  for _, command in ipairs({ "routes", "plan" }) do
    local run = own(command .. " --format json --no-cache")
    growth(
      ("`%s`, 100,000 models; 10,000"):format(command),
      timed(project(100000), run),
      timed(project(10000), run),
      12
    )
  end
  local plan = own("plan --format json --no-cache")
  growth(
    "`plan`, a chain 10,000 deep; 1,000",
    timed(project(10000, "chain"), plan),
    timed(project(1000, "chain"), plan),
    12
  )
end

function BENCHMARKS.wide()
  for thing, few in tables.sorted({ gateways = 100, projects = 20, views = 10, grants = 50 }) do
    ---@param count integer
    local function plan(count)
      local folder = kept(thing, count, wide_projects[thing])
      return timed(folder, VLROUTE .. " plan --format json --no-cache $(printf -- '-p %s ' p*)")
    end
    growth(("`plan`, %d %s; %d"):format(10 * few, thing, few), plan(10 * few), plan(few), 12)
  end
end

---A store of 100 models in which prod has been copied to many environments, and has a long history.
---@param count integer
---@return string # the flag that names it
local function crowded_store(count)
  local folder = project(100, "deployed")
  local state = ("%s/state-%d"):format(folder, count)
  if not fs.is_folder(state) then
    local export = vlroute.export({ state = folder .. "/.vlroute/state" })
    for key, record in pairs(tables.merge(export.records)) do
      local kind = key:match("^(%l+)/prod")
      for i = 2, kind and count or 0 do
        local name = "dev" .. i
        export.records[key:gsub("prod", name, 1)] = kind == "environment" and tables.merge(record, { name = name })
          or record
        if kind == "history" or kind == "undo" then
          export.records[("%s/prod/%010d"):format(kind, i)] = record
        end
      end
    end
    vlroute.import(export, { state = state })
  end
  return " --state " .. state
end

function BENCHMARKS.environments()
  local folder = project(100, "deployed")
  ---@param command string
  ---@param count integer
  local function with(command, count)
    return timed(folder, own(command .. crowded_store(count)))
  end
  growth(
    "`janitor --dry-run`, 1,000 environments; 100",
    with("janitor --dry-run", 1000),
    with("janitor --dry-run", 100),
    12
  )
  compare(
    "`plan` beside 1,000 environments and applies; beside one",
    15,
    with("plan --no-cache", 1000),
    with("plan --no-cache", 1),
    1.2
  )
end

assert(fs.make_folder(ROOT))
print("| work; baseline | vlroute | baseline | ratio | target | met |\n|---|--:|--:|--:|--:|---|")
for _, name in ipairs(arg[1] and arg or tables.keys(BENCHMARKS)) do
  assert(BENCHMARKS[name], "the benchmarks are " .. table.concat(tables.keys(BENCHMARKS), ", "))()
end
