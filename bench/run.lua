-- build/vlroute run bench/run.lua [NAME...]: measures vlroute beside its baselines, and prints a table of ratios.
-- SQLMESH and PYTHON name those programs; rows that need a missing one are skipped. docs/performance.md has the method.
package.path = "bench/?.lua;" .. package.path
local fs = require("vlroute.base.fs")
local measure = require("measure")
local projects = require("projects")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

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
---@param count integer
---@param variant ("chain"|"deployed")?
---@return string folder
local function project(count, variant)
  local folder = ("%s/%s-%d"):format(ROOT, variant or "files", count)
  if not fs.is_file(folder .. "/ready") then
    measure.run(".", ("rm -rf '%s'"):format(folder))
    projects.sqlmesh(folder, count, variant == "chain")
    measure.run(folder, (variant == "deployed" and own("apply --yes") .. " && " or "") .. "touch ready")
  end
  return folder
end

---@param folder string
---@return string # a fresh copy, without the model files, which it links to
local function scratch_copy(folder)
  measure.run(
    ROOT,
    ("rm -rf scratch && mkdir -p scratch/a scratch/b && cd '%s' && cp -r .vlroute *.duckdb ../scratch && for p in a b; do cp $p/*.yaml ../scratch/$p && ln -s \"$PWD/$p/models\" ../scratch/$p; done"):format(
      folder
    )
  )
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
    compare("`routes`, 10,000 models, cache deleted; `cat`", 9, timed(folder, routes, "rm -rf .vlroute"), cat, 3)
  compare("`routes`, cached; `cat`", 9, timed(folder, routes), cat, 1.5)
  measure.row("peak memory of `routes`; the target", cold.megabytes, 100, "MB", 1)
end

function BENCHMARKS.plan()
  local folder = project(10000, "deployed")
  local plan, cat = own("plan --exit-code"), timed(folder, CAT)
  local afresh = "rm -rf .vlroute/cache && " .. own("apply --yes")
  compare("`plan`, 10,000 models, nothing changed since an `apply`; `cat`", 5, timed(folder, plan, afresh), cat, 1.5)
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
    1,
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
    1.3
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
for _, name in
  ipairs(
    arg[1] and arg or { "startup", "routes", "plan", "sqlmesh", "move", "move_many", "dbt", "scale", "environments" }
  )
do
  assert(BENCHMARKS[name], "the benchmarks are " .. table.concat(tables.keys(BENCHMARKS), ", "))()
end
