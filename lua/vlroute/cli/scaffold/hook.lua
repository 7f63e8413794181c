-- Gives SQLMesh projects the macro that makes a plain `sqlmesh plan` publish too.
local Projects = require("vlroute.api.projects")
local bundle = require("vlroute.native.bundle")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local scaffold = require("vlroute.cli.scaffold")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.base.tables")
local text = require("vlroute.cli.scaffold.text")

---@class vlroute.PlanHook
---@field project string # its folder
---@field file string # the macro's
---@field macro "written"|"present"|"different" # one that is there is never replaced
---@field config string # SQLMesh's config file
---@field call "added"|"present"|"missing" # in its after_all
---@field line string? # what the user must add, if the call is missing

local MACRO = "vlroute_publish"
local ENTRY = ('  - "@%s()"'):format(MACRO)
local SETTING = "\n# Runs `vlroute apply` after each plan that changes something.\nafter_all:\n" .. ENTRY .. "\n"

---@param file string
---@param message string
---@param help string
local function refuse(file, message, help)
  problems.raise({ origin = { file = file }, message = message, help = help })
end

---@param path string
---@return string
local function macro_file(path)
  return fs.join(path, "macros/" .. MACRO .. ".py")
end

---@param options vlroute.Options # of one project, which has a vlroute.yaml
local function check_settings(options)
  local project = Projects.read_config(options).projects[1]
  local file = assert(sources.own_file(project.path))
  if project.owner.name ~= "sqlmesh" then
    refuse(file, "the hook is for a project whose tables SQLMesh builds", "set tables.owner to sqlmesh")
  elseif project.settings:get("tables", "export") then
    refuse(
      file,
      "this project reads an export of SQLMesh's state, which would be out of date when the hook runs",
      "use `vlroute deploy`, with a script that runs `sqlmesh plan` and then `sqlmesh state export`"
    )
  end
end

---@param options vlroute.Options # of one project
local function check(options)
  local path = options.projects[1]
  local file = macro_file(path)
  if sources.find(path, "dbt_project.yml") then
    refuse(
      path,
      "a dbt project has no Python macros, so it cannot have the hook",
      "put `vlroute deploy --` before the command that builds it"
    )
  elseif not sources.sqlmesh_file(path) and not sources.find(path, "config.py") then
    refuse(
      path,
      "no SQLMesh project is here: there is no config.yaml or config.py",
      "run it in the folder of a SQLMesh project, or name that folder with -p"
    )
  elseif fs.is_file(file) and not fs.read(file):find("def " .. MACRO .. "(", 1, true) then
    refuse(file, "this file is not the hook, and `vlroute init` overwrites nothing", "give it another name")
  elseif sources.own_file(path) then
    check_settings(options)
  end
end

---@param file string
---@return "written"|"present"|"different"
local function write_macro(file)
  local macro = assert(bundle.read("lua/assets/hook/" .. MACRO .. ".py"))
  if fs.is_file(file) then
    return fs.read(file) == macro and "present" or "different"
  end
  fs.make_folder(fs.folder(file)) -- if that fails, the write says why
  fs.write(file, macro)
  return "written"
end

---@param config string # a config.yaml, without its comment lines
---@return boolean # whether a key at the end of it, not indented, would be one more setting
local function can_take_key(config)
  local body = config:gsub("^%s*%-%-%-", "")
  return body:find("^%s-\n[%w_\"']") ~= nil and not body:find("\n%.%.%.") and not body:find("\n%-%-%-")
end

---It appends, so that the file keeps its permissions.
---@param file string
---@return boolean is_added
local function append_setting(file)
  local bytes = fs.read_bytes(file)
  local stream = not bytes:find("\0", 1, true) and io.open(file, "ab") -- UTF-16 has zero bytes
  if not stream then
    return false
  end
  local addition = (bytes:sub(-1) == "\n" and "" or "\n") .. SETTING
  local written = stream:write((addition:gsub("\n", bytes:find("\r\n", 1, true) and "\r\n" or "\n")))
  return (stream:close() and written) ~= nil
end

---@param file string # SQLMesh's config
---@return "added"|"present"|"missing"
---@return string? line
local function add_call(file)
  local config = ("\n" .. fs.read(file)):gsub("\n[ \t]*#[^\n]*", "")
  if config:find("@" .. MACRO, 1, true) then
    return "present"
  elseif file:find("%.py$") then
    return "missing", ('after_all=["@%s()"]'):format(MACRO)
  elseif config:find("%f[%w_]after_all[\"']?%s*:") then
    return "missing", ENTRY
  elseif can_take_key(config) and append_setting(file) then
    return "added"
  end
  return "missing", ('after_all: ["@%s()"]'):format(MACRO)
end

---Whoever asks for the hook builds with SQLMesh, even a project that vlroute could build.
---@param file vlroute.Scaffold
local function leave_to_sqlmesh(file)
  local written = fs.read(file.file)
  local first, last = written:find(text.TABLES.vlroute, 1, true)
  if first then
    fs.write(file.file, written:sub(1, first - 1) .. text.TABLES.sqlmesh .. written:sub(last + 1))
    file.owner = "sqlmesh"
  end
end

---It checks every project before it writes anything. One that has no vlroute.yaml gets that too.
---@param options vlroute.Options
---@return {files: vlroute.Scaffold[], hooks: vlroute.PlanHook[]}
return function(options)
  for i, path in ipairs(options.projects) do
    check(tables.merge(options, { projects = { path }, config = i == 1 and options.config, on_warning = false }))
  end
  local new = tables.filter(options.projects, function(path)
    return not sources.own_file(path)
  end)
  local files = scaffold(tables.merge(options, { projects = new })).files
  for _, file in ipairs(files) do
    leave_to_sqlmesh(file)
  end
  local hooks = tables.map(options.projects, function(path)
    local hook = { project = path, file = macro_file(path) }
    hook.config = sources.find(path, "config.py") or sources.sqlmesh_file(path)
    hook.macro = write_macro(hook.file)
    hook.call, hook.line = add_call(hook.config)
    return hook
  end)
  return { files = tables.list(files), hooks = hooks }
end
