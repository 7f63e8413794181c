-- An owner is the tool that builds a project's tables. Each has a folder here, whose init.lua is a vlroute.Owner.
local fs = require("vlroute.base.fs")

local owners = {}

---@alias vlroute.OwnerName "vlroute"|"sqlmesh"|"dbt"

---@class vlroute.Owner
---@field name vlroute.OwnerName
---@field is_vlroute boolean? # vlroute builds the tables, so it places them and chooses which views an environment gets
---@field reads_sqlmesh_config boolean? # a config file is needed, and SQLMesh's home folder and variables count
---@field runs_alone boolean? # each project is deployed by itself, so it keeps its own default gateway among others
---@field lifetimes string? # the module that tells the janitor which environments it has expired: a vlroute.FindLifetimes
---@field stamp (string|false)? # the module that is a vlroute.Stamp
---@field deploying string? # the module that understands its command line: a vlroute.OwnersCommand
---@field configure fun(path: string, settings: vlroute.Node, options: vlroute.Options, env: table<string, string>, report: vlroute.Report): table? # gives fields of the project
---@field source string # the module whose `open(project, config, options, inputs)` gives a vlroute.Source

---A project as its owner has opened it. Only `load` is needed.
---@class vlroute.Source
---@field load fun(self, hooks: vlroute.ProjectHooks, report: vlroute.Report): vlroute.DeclaredModel[]
---@field digest string? # a hash of its files or of its state, if results may be cached
---@field paths string[]? # of its files, if it has `only`
---@field hashes (fun(self): string[])? # of those
---@field only (fun(self, indexes: integer[], all_ids: string[]): vlroute.Source)? # gives a source that loads just these files
---@field shelf vlroute.Shelf? # it is given one before it is loaded for `routes`, unless there is no cache
---@field expires_at (integer|false)? # when its owner expires this environment; false for never
---@field is_retired boolean? # its owner has expired this environment, so its views go without the guard
---@field unfinished vlroute.Problem? # its owner is half way through this environment, so `load` raises this
---@field deployment vlroute.Deployment? # if its owner keeps a state
---@field follow (fun(self, stored: vlroute.Snapshot[]): vlroute.Following)? # tells what has become of other projects' models in that state
---@field reads (fun(self, model: vlroute.RoutedModel): string[])? # keys of the names in a model's query, where `references` has only the models
---@field confirm_tables (fun(self, models: vlroute.RoutedModel[], report: vlroute.Report): table<string, vlroute.Relation>?)? # gives those that the warehouse shows, by model id
---@field find_slip (fun(self, plan: vlroute.Plan): table<string, true>, vlroute.Problem?)? # gives the ids of the stored models that only a slip renames
---@field outcome (fun(self, report: vlroute.Report): vlroute.Outcome)? # if its owner may leave a model unbuilt; asked once it is loaded
---@field other_names (fun(self): table<string, vlroute.Relation[]>, vlroute.LeftOut[])? # gives its owner's names for its models, by id
---@field check_builds (fun(self, models: vlroute.RoutedModel[], report: vlroute.Report, is_applying: boolean?))? # asked if a plan builds any of them
---@field definition (fun(self, model: vlroute.RoutedModel): vlroute.Definition)? # for a table that vlroute builds

---What an owner may ask while it loads a project.
---@class vlroute.ProjectHooks
---@field policies vlroute.Policies
---@field context vlroute.ProjectContext
---@field wants_only_routes boolean? # only routes are wanted, so the models' columns and the like may be left out
---@field choose_gateway fun(draft: vlroute.DeclaredModel): string, table? # gives the model's `gateway` and `decisions`
---@field find_lender fun(draft: vlroute.DeclaredModel, gateway: string): string? # gives the model's `lender`

---An owner's place in the cache. Its key covers the program, the settings and what was read through `inputs`; the owner
---adds all else that the value depends on.
---@class vlroute.Shelf
---@field get fun(key: string[]): any
---@field put fun(key: string[], value: any)

---What an owner's state says of stored models. It has no word on those of projects that it does not know.
---@class vlroute.Following
---@field models table<string, vlroute.DeclaredModel|false> # by id; false for one that it no longer has
---@field confirm fun(ids: string[]): table<string, vlroute.Relation|false> # gives tables as the warehouse shows them; false where the doubt matters

---What would be a model, had a hook not left it out.
---@class vlroute.LeftOut: vlroute.Relation
---@field views vlroute.Relation[] # none
---@field other_names vlroute.Relation[]
---@field project string
---@field kind string
---@field origin vlroute.Origin
---@field hook string
---@field why fun(): string, vlroute.Origin?

---What an owner's last runs did. A model's key is its provenance's `node`.
---@class vlroute.Outcome
---@field failures table<string, vlroute.Withholding> # by that key
---@field built table<string, true> # likewise
---@field passed table<string, true> # the owner's ids of the models and tests that did
---@field has_results boolean
---@field is_vouched boolean? # they are known to be of the run that built this environment
---@field is_slim boolean? # that run took what it did not build from another environment
---@field is_of_other_target boolean? # the tables' names are not this environment's

---What an owner says of one project's part of an environment.
---@class vlroute.Lifetime
---@field is_over boolean? # the owner has expired or removed the environment
---@field expires_at integer? # nil for never
---@field fault vlroute.Problem? # why the owner's state cannot be read; then nothing else is known

---Gives nil where the loaded projects lead to no state that can be believed.
---@alias vlroute.FindLifetime fun(header: vlroute.Header, project_id: string): vlroute.Lifetime?

---Gives a hash that is quicker to get than the source's `digest`, and changes at least as often; nil if there is none.
---@alias vlroute.Stamp fun(project: vlroute.Project, config: vlroute.Config, options: vlroute.Options): string?

---@alias vlroute.FindLifetimes fun(config: vlroute.Config, options: vlroute.Options, now: integer): vlroute.FindLifetime

local FOLDERS = { vlroute = "files", sqlmesh = "sqlmesh", dbt = "dbt" }

---@param path string
---@param written vlroute.Node
---@param options vlroute.Options
---@return string
local function name_of(path, written, options)
  local named = tostring(written:plain("tables", "owner")):lower()
  if FOLDERS[named] and not (named == "vlroute" and options.sqlmesh_export) then
    return named
  end
  local is_dbt = fs.is_file(fs.join(path, "dbt_project.yml"))
  if options.dbt_manifest and #options.projects == 1 and not options.sqlmesh_export then
    return "dbt"
  elseif options.sqlmesh_export and (not is_dbt or #options.projects == 1) then
    return "sqlmesh"
  end
  return is_dbt and "dbt" or "vlroute"
end

---@param name vlroute.OwnerName
---@return vlroute.Owner
function owners.named(name)
  return (require("vlroute.owners." .. FOLDERS[name]))
end

---@type vlroute.ChooseOwner
function owners.choose(path, written, options)
  local name = name_of(path, written, options)
  if name == "sqlmesh" and options.from_files then
    return (
      require(fs.is_file(fs.join(path, "dbt_project.yml")) and "vlroute.owners.dbt" or "vlroute.owners.sqlmesh.files")
    )
  end
  return owners.named(name)
end

return owners
