local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local trials = require("spec.generated.trials")

local function line(route)
  local function name(relation)
    return table.concat({ relation.catalog or "", relation.schema or "", relation.name }, " | ")
  end
  local view = route.view and route.view ~= json.null and name(route.view)
  return ("%s, %s, on %s, as %s"):format(name(route.model), route.kind, route.gateway, view or "nothing")
end

local function find_launcher()
  local search <close> = assert(io.popen("command -v sqlmesh"))
  return search:read("l")
end

-- One process answers for all the cases, since SQLMesh takes seconds to start.
local function ask(box, cases)
  local launcher = find_launcher()
  local questions = tables.map(cases, function(case)
    return { folder = case.folder, environment = case.environment, gateway = case.gateway }
  end)
  local python = assert(fs.read(launcher):match("^#!([^\n]+)"), "sqlmesh on the PATH should be a Python script")
  local script = Sandbox.quote(fs.join(Sandbox.ROOT, "spec/generated/sqlmesh/names.py"))
  local result = box
    :write({ ["cases.json"] = json.encode(questions) })
    :shell(("%s %s %s cases.json"):format(python, script, Sandbox.quote(launcher)))
  assert(result.status == 0, result.err)
  local answers = {}
  for text in result.out:gmatch("[^\n]+") do
    local answer = assert(json.decode(text))
    answers[#answers + 1] = { rejected = answer.rejected, lines = answer.routes and tables.map(answer.routes, line) }
  end
  return answers
end

describe("generated SQLMesh projects #slow", function()
  if not find_launcher() then
    return pending("need sqlmesh on the PATH")
  end

  it("get the names that SQLMesh gives them, or a clear refusal", function()
    trials.run({
      generate = require("spec.generated.sqlmesh.project"),
      ask = ask,
      line = line,
      refusals = {
        ["Python or a macro computes a setting"] = "is computed.* never runs Python",
        ["a wrapper or a call defines a model"] = "may define a model",
        ["SQLMesh may not simplify `enabled`"] = "cannot tell what SQLMesh makes of this value of enabled",
      },
    })
  end)
end)
