-- The two teams of examples/two_repositories share one SQLMesh state and one prod. After each step, every view in the
-- published catalogs is read. It runs beside the real SQLMesh where that is on the PATH, and always from its recording.
local Database = require("spec.support.postgres")
local Sandbox = require("spec.support.sandbox")
local recording = require("spec.owners.sqlmesh.story.recording")
local tables = require("vlroute.base.tables")
local trino_harness = require("spec.engines.harnesses.trino")
local warehouses = require("spec.owners.sqlmesh.story.warehouses")

local PLAN = "sqlmesh plan %s --auto-apply --no-prompts"
local REPLAY = '#!/bin/sh\ncd %s && exec "$VLROUTE" run spec/owners/sqlmesh/story/replay.lua %s %s %d\n'

local Story = {}
Story.__index = Story

-- Runs a shell command in a team's repository.
function Story:run(team, command, status)
  local result = self.box:shell(('vlroute() { "$VLROUTE" "$@"; }; cd %s && %s'):format(team, command))
  assert.equal(status or 0, result.status, ("%s: %s\n%s%s"):format(team, command, result.out, result.err))
  return result.out .. result.err
end

-- The same, for a command that runs SQLMesh once.
function Story:with_sqlmesh(team, command, status)
  local box, line = self.box, team .. ": " .. command
  self.count = self.count + 1
  if not self.is_live then
    local recorded = recording.load()[self.count]
    assert.equal(recorded.command, line, "the story has changed; record it anew")
    local script = REPLAY:format(Sandbox.quote(Sandbox.ROOT), Sandbox.quote(box.path), self.engine, self.count)
    box:write({ ["bin/sqlmesh"] = script }):shell("chmod +x bin/sqlmesh")
    box.env.VLROUTE_NOW = recorded.now
  end
  local output = self:run(team, command, status)
  if self.recorded then
    recording.add(self.recorded, box, line, status or 0)
  end
  return output
end

function Story:deploy(team, environment, status)
  return self:with_sqlmesh(team, "vlroute deploy --yes -- " .. PLAN:format(environment or "prod"), status)
end

-- Notes which views should have changed, then reads all that there are. false stands for a view that goes.
function Story:expect(changes)
  for view, rows in pairs(changes) do
    self.expected[view] = rows or nil
  end
  local found = {}
  for _, view in ipairs(self.warehouse.published(self.box)) do
    local rows = tables.map(self.warehouse.sql(self.box, "SELECT * FROM " .. view .. " ORDER BY 1"), function(row)
      return table.concat(row, " ")
    end)
    found[view] = table.concat(rows, ", ")
  end
  assert.same(self.expected, found)
end

local ORDERS, SALES_MODEL = "sales_published.sales.orders", "sales/models/orders.sql"
local BOOKINGS, SALARIES = "finance_published.finance.bookings", "finance_published.hr.salaries"
local MOVED_BOOKINGS, MOVED_SALARIES = "finance_mart.finance.bookings", "finance_mart.hr.salaries"
local MERGED = "1 north 125, 2 south 100"

function Story:both_deploy_alone()
  local rows = "1 north 120 gift, 2 south 100 rush"
  self:deploy("sales")
  self:expect({ [ORDERS] = rows })
  self:deploy("finance")
  self:expect({ [BOOKINGS] = rows, [SALARIES] = "junior 50, senior 80" })
  for _, projects in ipairs({ "-p . -p ../finance", "-p ../finance -p ." }) do
    self:run("sales", "vlroute plan --exit-code " .. projects)
    self:run("sales", "vlroute apply --yes " .. projects)
  end
  self:expect({})
end

-- S30 and S33: this change goes by a reviewed plan.
function Story:sales_drops_a_column_that_finance_passes_on()
  self.box:edit(SALES_MODEL, "SELECT id, region, amount, note", "SELECT id, region, amount")
  self:with_sqlmesh("sales", PLAN:format("prod"))
  local listed = self:run("sales", "vlroute plan --out plan.json"):find(BOOKINGS, 1, true)
  assert.equal(self.engine == "trino", listed ~= nil) -- DuckDB's views name no columns
  self:run("sales", "vlroute apply --plan plan.json --yes")
  self:expect({ [ORDERS] = "1 north 120, 2 south 100", [BOOKINGS] = "1 north 120, 2 south 100" })
  self:run("finance", "vlroute plan --exit-code")
end

function Story:sales_merges_a_pull_request()
  local orders, bookings = "sales_published.sales__pr_7.orders", "finance_published.finance__pr_7.bookings"
  self.box:edit(SALES_MODEL, "120", "125")
  self:deploy("sales", "pr_7")
  self:expect({ [orders] = MERGED, [bookings] = MERGED })
  self:deploy("sales")
  self:run("sales", "vlroute janitor --yes")
  self:expect({ [ORDERS] = MERGED, [BOOKINGS] = MERGED })
  self:with_sqlmesh("sales", "sqlmesh invalidate pr_7 --sync")
  self:run("sales", "vlroute janitor --yes")
  self:expect({ [orders] = false, [bookings] = false })
end

function Story:finance_moves_its_route()
  self.box:edit("finance/vlroute.yaml", "finance_published", "finance_mart")
  self:run("finance", "vlroute apply --yes")
  self:expect({
    [BOOKINGS] = false,
    [SALARIES] = false,
    [MOVED_BOOKINGS] = MERGED,
    [MOVED_SALARIES] = "junior 50, senior 80",
  })
  self:run("sales", "vlroute plan --exit-code")
end

-- SQLMesh has moved its view of the salaries by the time that the new model's statement fails.
function Story:finances_plan_fails_half_way()
  local payroll = "MODEL (name hr.payroll, kind FULL);\nSELECT SUM(salary) AS total FROM hr.salaries;\n"
  local fault = "ON_VIRTUAL_UPDATE_BEGIN;\nSELECT * FROM finance_private.hr.nothing;\nON_VIRTUAL_UPDATE_END;\n"
  self.box:edit("finance/models/salaries.sql", "SELECT grade, salary", "SELECT salary")
  self.box:write({ ["finance/models/payroll.sql"] = payroll .. fault })
  self:deploy("finance", "prod", 1)
  self:expect({ [MOVED_SALARIES] = "50, 80" })
  assert.matches("not finalized", self:run("sales", "vlroute apply --yes", 1))
  assert.matches("not finalized", self:run("sales", "vlroute drift"))
  self.box:write({ ["finance/models/payroll.sql"] = payroll })
  self:deploy("finance")
  self:expect({ ["finance_mart.hr.payroll"] = "130" })
end

function Story:a_bad_change_is_reverted()
  local bad = "1 north 12500, 2 south 100"
  self.box:edit(SALES_MODEL, "125", "12500")
  self:deploy("sales")
  self:expect({ [ORDERS] = bad, [MOVED_BOOKINGS] = bad })
  assert.matches("a rollback cannot restore that", self:run("sales", "vlroute rollback --yes", 1))
  self:expect({})
  self.box:edit(SALES_MODEL, "12500", "125")
  self:deploy("sales")
  self:expect({ [ORDERS] = MERGED, [MOVED_BOOKINGS] = MERGED })
end

function Story:both_janitors_run()
  self:with_sqlmesh("sales", "echo y | sqlmesh janitor --ignore-ttl")
  for _, team in ipairs({ "sales", "finance" }) do
    self:run(team, "vlroute janitor --ignore-ttl --yes")
    self:expect({})
    self:run(team, "vlroute drift --exit-code")
  end
end

local function tell(engine, is_live)
  local box <close> = Sandbox.new():copy("examples/two_repositories")
  local state <close> = engine == "trino" and Database.new() or nil
  local story =
    { box = box, engine = engine, warehouse = warehouses[engine], is_live = is_live, count = 0, expected = {} }
  story.recorded = is_live and engine == "duckdb" and os.getenv("VLROUTE_RECORD") and {} or nil
  box.env.PATH = box:file("bin") .. ":" .. box.env.PATH
  for _, team in ipairs({ "sales", "finance" }) do -- the harder case, in which only the state tells the gateways
    box:edit(team .. "/vlroute.yaml", "model_defaults:\n  gateway: " .. team, "")
  end
  story.warehouse.prepare(box, state and state:settings())
  setmetatable(story, Story)

  story:both_deploy_alone()
  story:sales_drops_a_column_that_finance_passes_on()
  story:sales_merges_a_pull_request()
  story:finance_moves_its_route()
  story:finances_plan_fails_half_way()
  story:a_bad_change_is_reverted()
  story:both_janitors_run()
  if story.recorded then
    recording.save(story.recorded)
  end
end

describe("two SQLMesh repositories in one prod", function()
  local lacks_sqlmesh = not os.execute("command -v sqlmesh >/dev/null") and "needs sqlmesh on the PATH"
  for engine, warehouse in tables.sorted(warehouses) do
    local lacks_server = engine == "trino" and (trino_harness.unavailable or Database.ABSENT)
    for _, is_live in ipairs({ true, false }) do
      local name = ("on %s, %s"):format(warehouse.title, is_live and "beside SQLMesh" or "from the recording")
      local lack = lacks_server or is_live and lacks_sqlmesh
      local tags = engine == "trino" and " #trino #slow" or is_live and " #slow" or ""
      if lack then
        pending(name .. ": " .. lack)
      else
        it(name .. tags, function()
          tell(engine, is_live)
        end)
      end
    end
  end
end)
