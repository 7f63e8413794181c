local HOOKS = require("vlroute.policy.hooks")
local bundle = require("vlroute.native.bundle")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---@param name string # a policy's, or one of its hooks'
---@return string
local function policy_of(name)
  name = name:gsub("%.lua$", "")
  for policy, hooks in pairs(HOOKS) do
    if policy == name or hooks[name] then
      return policy
    end
  end
  return problems.raise({
    message = ("%s is no policy: a policy's name says which hooks it has"):format(name),
    help = ("choose %s; precedence is the one that moves views"):format(wording.series(tables.keys(HOOKS), "or")),
  })
end

---@param options vlroute.GivenOptions
---@return string
local function folder_of(options)
  local project = options.projects[1] or "."
  if not options.policies and not fs.is_folder(project) then
    problems.raise({ origin = { file = project }, message = "no such folder", help = "-p names a project's folder" })
  end
  local given = tables.one_or_many(options.policies)
  return given[#given] or fs.join(project, "policies")
end

---@param options vlroute.GivenOptions
---@param args table
---@return {files: string[]}
local function create(options, args)
  local policy, folder = policy_of(args.name), folder_of(options)
  local names = { policy .. ".lua", policy .. "_spec.lua" }
  local paths = { fs.join(folder, names[1]), fs.join(folder, "spec/" .. names[2]) }
  for _, path in ipairs(paths) do
    if fs.is_file(path) then
      problems.raise({ origin = { file = path }, message = "it is there already", help = "edit it, or move it away" })
    end
  end
  fs.make_folder(fs.join(folder, "spec")) -- if it cannot be made, writing says why
  for i, path in ipairs(paths) do
    fs.write(path, assert(bundle.read("lua/assets/policy/" .. names[i])))
  end
  return { files = paths }
end

---@type vlroute.Command
return {
  order = 62,
  summary = "Start a policy, with its spec",
  examples = { "vlroute policy new precedence", "vlroute policy new checks -p sales" },
  arguments = { { "name", wording.series(tables.keys(HOOKS), "or") } },
  run = create,
  text = function(result)
    local folder = fs.folder(result.files[1])
    local command = "vlroute policy test" .. (folder == "policies" and "" or " " .. folder)
    return ("Wrote %s.\nEdit them, then run `%s`.\n"):format(wording.series(result.files), command)
  end,
}
