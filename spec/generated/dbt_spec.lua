-- VLROUTE_DBT_ANSWERS may name a folder that keeps dbt's answers from run to run.
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local generate = require("spec.generated.dbt.project")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local trials = require("spec.generated.trials")

local HERE = fs.join(Sandbox.ROOT, "spec/generated/dbt")

-- Shows in the name of each view's catalog what a policy sees.
local POLICY = [[
return {
  published_catalog = function(model)
    return ("%s %s"):format(model.access, model.group and model.group.name):lower()
  end,
}]]

local function listed(items, word)
  local texts = tables.keys(tables.set(tables.map(items or {}, word or tostring)))
  return "[" .. table.concat(texts, ", ") .. "]"
end

local function name(relation)
  return ("<%s|%s|%s>"):format(relation.catalog or "", relation.schema, relation.name)
end

local function line(route)
  if route.kind:lower() == "source" then
    return name(route.model) .. " source"
  end
  return ("%s %s, tags %s, meta %s, reads %s, as %s"):format(
    name(route.model),
    route.kind,
    listed(route.tags),
    json.encode(tables.merge(route.meta)),
    listed(route.parents, name),
    listed(route.views, name)
  )
end

-- The ids of what a node refers to, and of the models that it reads through ephemeral ones.
local function parents_of(node, nodes, is_indirect)
  local ids = {}
  for _, id in ipairs(node.depends_on and node.depends_on.nodes or {}) do
    local is_ephemeral = nodes[id].config.materialized == "ephemeral"
    ids[#ids + 1] = not (is_indirect and (is_ephemeral or id:find("^source%."))) and id or nil
    tables.extend(ids, is_ephemeral and parents_of(nodes[id], nodes, true) or {})
  end
  return ids
end

-- What vlroute should make of a manifest. `pointers` has the further names of latest versions, by id.
local function lines_of(manifest, case, pointers)
  local packages, relations, lines = tables.set(case.packages), {}, {}
  local nodes = tables.merge(manifest.nodes, manifest.sources)
  for id, node in pairs(nodes) do
    if packages[node.package_name] and node.resource_type ~= "test" and node.config.enabled then
      relations[id] = { catalog = node.database, schema = node.schema, name = node.alias or node.identifier }
    end
  end
  for id, relation in tables.sorted(relations) do
    local node = nodes[id]
    local catalog = ("%s %s"):format(node.access or "protected", node.config.group):lower()
    local function add(model, kind, parents)
      local views = kind ~= "ephemeral" and { tables.merge(model, { catalog = catalog }) } or {}
      lines[#lines + 1] = line({
        model = model,
        kind = kind,
        tags = node.tags,
        meta = node.config.meta,
        views = views,
        parents = parents,
      })
    end
    local parents = tables.map(parents_of(node, nodes), function(parent)
      return relations[parent] and not name(relations[parent]):find("\n") and relations[parent] or nil -- else it is refused
    end)
    add(relation, node.config.materialized or "source", parents)
    if pointers[id] and node.config.materialized ~= "ephemeral" then
      add(tables.merge(relation, { name = pointers[id] }), "view", { relation })
    end
  end
  return lines
end

local function find_launcher()
  local search <close> = assert(io.popen("command -v dbt"))
  return search:read("l")
end

local function run_names(box, arguments)
  local launcher = find_launcher()
  local python = assert(fs.read(launcher):match("^#!([^\n]+)"), "dbt on the PATH should be a Python script")
  local script = Sandbox.quote(fs.join(HERE, "names.py"))
  local result = box:shell(("%s %s %s %s"):format(python, script, Sandbox.quote(launcher), arguments))
  assert(result.status == 0, result.err)
  return result.out
end

describe("generated dbt projects #slow", function()
  if not find_launcher() then
    return pending("need dbt on the PATH")
  end

  local kept, is_recent
  setup(function()
    kept = Sandbox.new()
    is_recent = tonumber(run_names(kept, ""):match("^1%.(%d+)")) >= 12
  end)
  teardown(function()
    kept:remove()
  end)

  -- One process answers for all the cases, since dbt takes seconds to start.
  local function ask(box, cases)
    local questions = tables.map(cases, function(case)
      return { folder = case.folder, files = case.files, env = case.env, target = case.target, vars = case.vars }
    end)
    box:write({ ["cases.json"] = json.encode(questions), ["policies/precedence.lua"] = POLICY })
    local answers, folder = {}, os.getenv("VLROUTE_DBT_ANSWERS") or kept.path
    for text in run_names(box, "cases.json " .. Sandbox.quote(folder)):gmatch("[^\n]+") do
      local answer, case = assert(json.decode(text)), cases[#answers + 1]
      case.files["manifest.json"] = "(written by dbt)" -- so that a refusal may name it
      local manifest = answer.pointers and assert(json.decode(fs.read(fs.join(case.folder, "manifest.json"))))
      answers[#answers + 1] =
        { rejected = answer.rejected, lines = manifest and lines_of(manifest, case, answer.pointers) }
    end
    return answers
  end

  local function compare(flags, refusals)
    trials.run({
      generate = function(random)
        local case = generate(random, is_recent)
        local script = Sandbox.quote(fs.join(HERE, "describe.lua"))
        case.arguments = ("run %s %s --policies ../policies %s"):format(script, case.target, flags)
        return case
      end,
      ask = ask,
      line = line,
      refusals = refusals,
    })
  end

  it("get from their files what dbt gives them, or a clear refusal", function()
    compare("", {
      ["a macro reads what only dbt knows of a node"] = "only dbt knows .*node%.",
      ["a macro changes the case of other letters than ASCII's"] = "only to ASCII text",
      ["a name is empty or has a line break"] = "is no usable name",
      ["a macro gives an empty name"] = "gives an empty name",
    })
  end)

  it("get the same from dbt's manifest", function()
    compare("--dbt-manifest manifest.json", { ["a name is empty or has a line break"] = "is no usable name" })
  end)
end)
