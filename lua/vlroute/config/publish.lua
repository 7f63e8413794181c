-- A gateway's `publish` setting: which models get a view, and who may read it.
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local publish = {}

---Plain data, in which two settings that say the same are equal: lists are sorted and have no repeats, and what asks
---for nothing is left out.
---@class vlroute.Publish
---@field include string[]? # patterns; nil stands for every model, and an empty list for none
---@field exclude string[]?
---@field grants table<string, string[]>? # principals, by privilege in lower case
---@field owner_grants boolean?

---@param written table<string, string[]>
---@return table<string, string[]>?
local function normal_grants(written)
  local grants = {}
  for privilege, principals in pairs(written) do
    local name = privilege:lower()
    grants[name] = principals[1] and tables.distinct(tables.join(grants[name] or {}, principals)) or grants[name]
  end
  return next(grants) and grants or nil
end

---What one project's own settings say.
---@param project vlroute.Project
---@param gateway_name string # in lower case
---@return vlroute.Publish?
function publish.of(project, gateway_name)
  local written = project.settings:plain("gateways", gateway_name, "publish")
  return written
    and {
      include = written.include and tables.distinct(written.include),
      exclude = written.exclude and written.exclude[1] and tables.distinct(written.exclude),
      grants = normal_grants(written.grants or {}),
      owner_grants = written.owner_grants or nil,
    }
end

---Reports projects that differ on a gateway's setting.
---@param gateway_name string
---@param projects vlroute.Project[]
---@param report vlroute.Report
function publish.check_agreement(gateway_name, projects, report)
  local values, sides = {}, {}
  for _, project in ipairs(projects) do
    local node = project.settings:get("gateways", gateway_name, "publish")
    if node then
      local value = json.encode(publish.of(project, gateway_name))
      values[value], sides[("%s: %s"):format(problems.place(node:origin()), value)] = true, true
    end
  end
  if #tables.keys(values) > 1 then
    report:add({
      message = ("gateway %q has different values for publish"):format(gateway_name),
      notes = tables.keys(sides),
      help = "use one value in both files, remove it from one, or give each project its own gateway",
    })
  end
end

---Reports a `path:` pattern that would meet SQLMesh's models, since their state does not know their files.
---@param gateway_name string
---@param projects vlroute.Project[]
---@param report vlroute.Report
function publish.check_paths(gateway_name, projects, report)
  local is_shared_with_sqlmesh = tables.filter(projects, function(project)
    local uses_it = project.settings:get("gateways", gateway_name) or project.default_gateways[1].value == gateway_name
    return project.owner.name == "sqlmesh" and (uses_it or (project.gateway or {}).value == gateway_name)
  end)[1]
  for _, project in ipairs(is_shared_with_sqlmesh and projects or {}) do
    for _, key in ipairs({ "include", "exclude" }) do
      for _, item in ipairs((project.settings:get("gateways", gateway_name, "publish", key) or {}).children or {}) do
        if item.value:find("^path:") then
          report:add({
            origin = item:origin(),
            message = item.value .. " can match nothing, since SQLMesh's state does not know a model's file",
            help = "choose its models by schema.name, or by tag:NAME",
          })
        end
      end
    end
  end
end

return publish
