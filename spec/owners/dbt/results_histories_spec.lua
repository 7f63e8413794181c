-- Random runs of dbt in which models come, go, are renamed, moved, left out and fail, held against what readers may expect.
local Sandbox = require("spec.support.sandbox")
local built = require("spec.owners.dbt.built")
local tables = require("vlroute.base.tables")

local SEEDS, STEPS = tonumber(os.getenv("VLROUTE_HISTORIES")) or 2, 8
local MODELS, CATALOGS = { "a", "b", "c", "d" }, { "pub", "moved" }

local function pick(list)
  return list[math.random(#list)]
end

local History = {}
History.__index = History

-- Changes the project, and gives each model that it has one of the endings of a run.
function History:change()
  local endings = {}
  self.route = math.random(4) == 1 and pick(CATALOGS) or self.route
  for _, name in ipairs(MODELS) do
    if math.random(3) == 1 then
      self.aliases[name] = name .. math.random(3)
    end
    if name ~= "a" and math.random(8) == 1 then
      self.aliases[name] = nil
    end
    endings[name] = self.aliases[name]
      and pick({ "passes", "passes", "fails", "fails a test", self.target == "ci" and "is left out" or "passes" })
  end
  return endings
end

function History:table(name)
  return built.SCHEMAS[self.target] .. "." .. self.aliases[name]
end

function History:run_dbt(endings)
  local nodes, statuses, made = {}, {}, {}
  for name, ending in tables.sorted(endings) do
    local id, test = "model.shop." .. name, "test.shop.unique_" .. name
    nodes[id], nodes[test] =
      { alias = self.aliases[name], config = { alias = self.aliases[name] } }, built.test(true, id)
    if ending == "fails" then
      statuses[id], statuses[test] = "error", "skipped"
    elseif ending ~= "is left out" then
      statuses[id], statuses[test] = "success", ending == "passes" and "pass" or "fail"
      made[#made + 1], self.built[self:table(name)] = self:table(name), true
    end
  end
  if made[1] then
    built.tables(self.box, table.unpack(made))
  end
  built.run(self.box, nodes, statuses, { target = self.target, defer = self.target == "ci" })
  self.box:write({ ["vlroute.yaml"] = ("gateways: {%s: {virtual_layer_catalog: %s}}"):format(self.target, self.route) })
end

-- A model has the view that it asks for once it is built and sound, and until then whichever it had.
function History:expect(endings)
  for _, name in ipairs(MODELS) do
    local ending, wanted = endings[name], self.aliases[name] and self.route .. "." .. self:table(name)
    local is_still_failing = ending == "is left out" and self.failing[name] == self:table(name)
    if not ending then
      self.views[name] = nil
    elseif ending == "passes" or ending == "is left out" and self.built[self:table(name)] and not is_still_failing then
      self.views[name] = wanted
    end
    local has_failed = ending == "fails" or ending == "fails a test" or is_still_failing
    self.failing[name] = has_failed and self.views[name] ~= wanted and self:table(name) or nil
  end
  return tables.keys(tables.set(tables.values(self.views)))
end

describe("random histories of dbt's runs #slow", function()
  for seed = 1, SEEDS do
    it("leave each model the view that it should have: seed " .. seed, function()
      math.randomseed(seed)
      local box <close> = Sandbox.new():write(built.project())
      local fields = { box = box, target = seed % 2 == 0 and "ci" or "prod", route = "pub", aliases = { a = "a1" } }
      local history = setmetatable(tables.merge(fields, { built = {}, views = {}, failing = {} }), History)
      local where = history.target .. " --dbt-manifest target/manifest.json"
      for step = 1, STEPS do
        local endings = history:change()
        history:run_dbt(endings)
        box:ok("apply --yes --allow-removals " .. where)
        local expected = history:expect(endings)
        assert.same(expected, box:views(), "step " .. step)
        for _, view in ipairs(expected) do
          assert.same({ view:match("%.(.*)") }, box:column("FROM " .. view))
        end
        box:ok("plan --inspect --exit-code " .. where)
        box:ok("drift --exit-code " .. where)
      end
    end)
  end
end)
