-- Loads a project whose tables dbt builds: from a manifest if the environment has one, else from the project's files.
local Importer = require("vlroute.owners.dbt.importer")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---A model, source or any other node, under the names that manifest.json uses. From there it has all its fields.
---@class vlroute.DbtNode
---@field unique_id string
---@field resource_type string
---@field package_name string
---@field name string
---@field fqn string[]?
---@field database string?
---@field schema string
---@field alias string
---@field identifier string? # a source's table
---@field original_file_path string
---@field config table<string, any> # with `meta` always
---@field tags string[]
---@field description string?
---@field description_doubt vlroute.Problem? # from files: if its description needs doc(), which `description` leaves out
---@field columns table<string, table>? # by name
---@field access string?
---@field group string?
---@field unknown vlroute.Unknown? # from files
---@field version (string|number)?
---@field latest_version (string|number)?
---@field checksum {checksum: string?}? # of its file
---@field depends_on {nodes: string[]?}? # from a manifest
---@field decisions table<string, vlroute.Decision>? # for `explain`: the macros and hooks that named its table
---@field origins table<string, vlroute.Origin>? # from files: where each key of config, and meta.KEY, was set

---@class vlroute.DbtSource: vlroute.Source
---@field project vlroute.Project
---@field config vlroute.Config
---@field options vlroute.Options
---@field inputs vlroute.Inputs
---@field nodes vlroute.DbtNode[] # this and the next three are known once it is loaded
---@field declared table<vlroute.DbtNode, vlroute.DeclaredModel> # of those that the hooks took
---@field manifest string? # nil if it was read from its files
---@field importer vlroute.DbtImporter
---@field given string? # the manifest of --dbt-manifest, unless --from-files sets it aside
local Source = {}
Source.__index = Source

---@param project vlroute.Project
---@param config vlroute.Config
---@param options vlroute.Options
---@param inputs vlroute.Inputs
---@return vlroute.Source
function Source.open(project, config, options, inputs)
  local dbt = assert(project.dbt)
  local given = not options.from_files and options.dbt_manifest or nil
  local has_manifest = dbt.manifest or given
  local is_misnamed = project.facts and dbt.named_target -- if the profile lacks a target, it is the one in vlroute.yaml
  local needs_no_target = has_manifest and not is_misnamed and config.gateways[config.selected.value].connection
  if dbt.lacks and not needs_no_target then
    local may_select = dbt.targets and not dbt.named_target
    problems.raise(
      tables.merge(dbt.lacks, { help = may_select and dbt.lacks.help .. ", or pass it as --gateway" or nil })
    )
  end
  return setmetatable(
    { project = project, config = config, options = options, inputs = inputs, given = given, nodes = {} },
    Source
  )
end

---The manifest of --dbt-manifest, if it is this project's. With several dbt projects, it says whose it is.
---@return string?
function Source:given_manifest()
  local given = self.given
  local names = tables.map(self.config.projects, function(project)
    return project.dbt and (project.dbt.name or "")
  end)
  if not given or #names == 1 then
    return given
  end
  local owner = require("vlroute.owners.dbt.manifest").project_name(given)
  if not tables.set(names)[owner] then
    problems.raise({
      origin = { file = given },
      message = "this manifest is of none of the dbt projects that are loaded",
      help = "name each project's manifest in its vlroute.yaml, under tables.environments",
    })
  end
  return owner == self.project.dbt.name and given or nil
end

---@param hooks vlroute.ProjectHooks
---@param report vlroute.Report
---@return vlroute.DeclaredModel[]
function Source:load(hooks, report)
  local importer = Importer.new(self.project, self.config, hooks, self.inputs)
  local manifest = self:given_manifest() or self.project.dbt.manifest
  if importer.wants_only_routes and not manifest then
    local models = require("vlroute.owners.dbt.by_file")(importer, self.shelf, report)
    if models then
      return models
    end
    importer = Importer.new(self.project, self.config, hooks, self.inputs)
  end
  local nodes = manifest and require("vlroute.owners.dbt.manifest").read(manifest, importer, report)
    or require("vlroute.owners.dbt.files").read(importer, report)
  local declared = {}
  if not importer.wants_only_routes then -- or else nothing more is asked, and the nodes are only a weight
    self.nodes, self.declared, self.manifest, self.importer = nodes, declared, manifest, importer
  end
  return tables.map(nodes, function(node)
    declared[node] = report:attempt(importer.declare, importer, node, report)
    return declared[node]
  end)
end

---@return string? # the name of the environment's target; if it has none, of the manifest's
function Source:target()
  local own = self.project.dbt.target
  return own and own.name or self.importer.named_by.target
end

---An environment without a target of its own is given the default one's gateway, whatever target its manifest is for.
---@param report vlroute.Report
function Source:warn_of_other_route(report)
  local gateways, selected = self.config.gateways, self.config.selected.value
  local meant = not self.project.dbt.target and gateways[(self:target() or ""):lower()]
  if meant and meant.route and meant.route.value ~= (gateways[selected].route or {}).value then
    report:warn({
      origin = meant.route.origin,
      message = ("this route is not used: the manifest is for target %q, but gateway %q is selected"):format(
        self:target(),
        selected
      ),
      help = ("pass --gateway %s"):format(meant.name),
    })
  end
end

---@param report vlroute.Report
---@return vlroute.Outcome
function Source:outcome(report)
  local runs = require("vlroute.owners.dbt.runs")(self, report)
  local outcome = require("vlroute.owners.dbt.outcome").of(runs, self.manifest)
  local named_for = self.importer.named_by.target
  outcome.is_of_other_target = named_for ~= nil and named_for ~= self:target()
  self:warn_of_other_route(report)
  return outcome
end

---@return table<string, vlroute.Relation[]>
---@return vlroute.LeftOut[]
function Source:other_names()
  return require("vlroute.owners.dbt.node_names")(self)
end

---@param plan vlroute.Plan
---@return table<string, true>
---@return vlroute.Problem?
function Source:find_slip(plan)
  return require("vlroute.owners.dbt.wrong_target")(plan, self.project.id)
end

return Source
